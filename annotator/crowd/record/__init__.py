"""The record of each image, and the labels and disputes that follow from it."""
