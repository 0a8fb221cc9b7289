"""Simulated raters, and the two things built on them: `simulate` and the demo."""
