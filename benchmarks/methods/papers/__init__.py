"""The three papers' methods beside the comparisons that the papers chose."""
