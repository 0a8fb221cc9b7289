"""Images and tables coming in."""
