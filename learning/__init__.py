"""Features, models and selectors: arrays and tensors in, arrays out."""
