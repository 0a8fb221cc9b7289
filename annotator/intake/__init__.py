"""Importing `images`, `ratings` and `labels` into a project.

`tables` reads the files that ratings and labels come in. All three spell an image's name as `names`
says.
"""
