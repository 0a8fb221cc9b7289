"""Placeholders for statements that are built once, at import.

Building a statement takes longer than SQLite takes to run it, and each save runs a few dozen.
"""

from datetime import datetime

from sqlalchemy import BindParameter, bindparam

RATER: BindParameter[int] = bindparam("rater")
IMAGE: BindParameter[int] = bindparam("image")
IMAGES: BindParameter[list[int]] = bindparam("images", expanding=True)
NOW: BindParameter[datetime] = bindparam("now")
