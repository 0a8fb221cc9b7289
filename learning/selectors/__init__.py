"""Strategies that choose which images to rate next, one to a module."""
