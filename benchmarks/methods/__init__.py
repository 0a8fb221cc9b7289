"""Benchmarks of the learning methods, on cached features and true labels."""
