"""What a rater does: taking images, rating them, and discussing disputes."""
