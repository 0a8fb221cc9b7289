"""What the Model page says of a model. A retrain stores what needs torch, and this reads it."""
