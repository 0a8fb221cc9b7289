"""The statistics of letting a model finish a dataset. Nothing here needs torch."""
