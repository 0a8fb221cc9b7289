"""What all classifiers share: their interface, inputs and targets, the registry, and `Model`.

The classifiers themselves are in `learning.default_model` and `learning.papers`.
"""
