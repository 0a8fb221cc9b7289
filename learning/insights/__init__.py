"""Ways to look into a model and its pool, none of which needs torch."""
