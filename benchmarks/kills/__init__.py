"""SIGKILL at random moments, and what must hold afterwards. It needs Linux."""
