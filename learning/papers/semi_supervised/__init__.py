"""The features and pipelines of "Weather Classification via Semi-Supervised Learning"."""
