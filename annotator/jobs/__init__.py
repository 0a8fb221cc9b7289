"""Heavy work, and the worker process that runs it."""
