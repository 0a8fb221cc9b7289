"""The Model page: retraining, and inspecting the latest model."""
