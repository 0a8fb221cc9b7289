"""Models that learn attributes from cached features."""
