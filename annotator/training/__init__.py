"""Retraining the model, and applying it. Start at `retrain.py`, which calls each step in turn."""
