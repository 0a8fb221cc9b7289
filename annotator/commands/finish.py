"""Letting the model finish the dataset."""

COMMANDS = []
