"""What comes in: `images`, and `ratings` and `labels`, both of which are read from `tables`.

An image goes by its `names` in all of them, and by its `removed_names` once it is gone.
"""
