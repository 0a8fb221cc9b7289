"""Fivefold: the application."""
