"""A project's rows in the first schema, among so many images that migrating them takes a while."""

import sqlite3
from contextlib import closing
from pathlib import Path

from db.migrate import FIRST_REVISION, migrate
from db.sqlite import SQLite

VERSION = FIRST_REVISION
MORE_IMAGES = 30_000

_MORE = f"""
    WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers LIMIT {MORE_IMAGES})
    INSERT INTO images (
        sha256, suffix, width, height, shuffle, signature, split, drawn, state,
        raters, ratings_given, ratings_needed
    )
    SELECT printf('%064x', n), '.jpg', 4, 3, n, x'', 'train', 1, 'pool', 0, 0, 0 FROM numbers
"""


def write(old: Path, current: Path) -> None:
    with SQLite(old) as database, database.write() as session:
        migrate(session, VERSION)
    with closing(sqlite3.connect(old)) as connection, connection:
        connection.execute("ATTACH ? AS today", [str(current)])
        tables = "SELECT name FROM sqlite_master WHERE type = 'table' AND name != 'alembic_version'"
        for (table,) in connection.execute(tables).fetchall():
            listed = connection.execute("SELECT name FROM pragma_table_info(?, 'main')", [table])
            columns = ", ".join(f'"{name}"' for (name,) in listed)
            connection.execute(f"INSERT INTO main.{table} SELECT {columns} FROM today.{table}")
        connection.execute(_MORE)
