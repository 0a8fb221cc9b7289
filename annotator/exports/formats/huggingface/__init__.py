"""The `huggingface` export: the dataset with its images, a card and Croissant metadata."""
