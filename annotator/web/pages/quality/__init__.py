"""The Quality page: agreement, labels, raters and the variance threshold."""
