"""What is on record about each image, and the labels and disputes that follow from it."""
