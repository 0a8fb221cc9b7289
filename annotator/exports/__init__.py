"""Tables going out, one module per format."""
