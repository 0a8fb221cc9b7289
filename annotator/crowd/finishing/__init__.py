"""Letting the model label the rest of a dataset, under an error bound that an audit backs."""
