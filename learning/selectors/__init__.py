"""Active-learning strategies, which choose the images to rate next. The default is `addl`."""
