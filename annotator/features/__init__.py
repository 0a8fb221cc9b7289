"""The feature store: computing the backbone's features for a project's images."""
