"""How far the crowd and its ratings can be trusted, and how much work is left."""
