"""The worker process, which runs queued jobs, and the supervisor that keeps it alive."""
