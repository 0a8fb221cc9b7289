"""From images to cached arrays: the CNN, the projection of its maps, and the cache."""
