"""The machine learning: features, models, selectors and an audit's statistics.

It takes arrays and returns arrays. The default model is in `default_model`, and the baselines are
in `papers`.
"""
