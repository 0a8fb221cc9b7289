"""Looking after a project: backups, removing images, and clearing what failed work left."""
