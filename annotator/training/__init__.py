"""Retraining the model, and applying it. Start at `retrain.py`."""
