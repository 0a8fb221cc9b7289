"""The Gallery: finding images, reading their histories and ruling on them."""
