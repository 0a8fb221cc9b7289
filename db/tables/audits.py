"""Audits of the model's labels."""
