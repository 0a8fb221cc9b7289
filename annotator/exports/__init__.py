"""Exports. `formats/` holds one module per format; the rest is what they share."""
