"""From images to cached arrays: the backbones, the projection of their maps, and the cache."""
