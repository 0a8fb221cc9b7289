"""Statistics of the ratings: agreement, rater screening, and how much work is left."""
