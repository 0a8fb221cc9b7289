"""An image's files: decoding them, and reaching originals that are stored or linked."""
