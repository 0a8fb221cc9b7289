"""A project's database in the first release's schema, so large that migrating it takes a while."""

import sqlite3
from contextlib import closing
from pathlib import Path

from db.migrate import FIRST_REVISION, migrate
from db.sqlite import SQLite

VERSION = FIRST_REVISION
MORE_IMAGES = 30_000

# A simulated paid rater has skipped many more images. The migration rewrites each of those skips.
_PADDING = f"""
    WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers LIMIT {MORE_IMAGES})
    INSERT INTO images (
        sha256, suffix, width, height, shuffle, signature, split, drawn, state,
        raters, ratings_given, ratings_needed
    )
    SELECT printf('%064x', n), '.jpg', 4, 3, n, x'', 'train', 1, 'pool', 0, 0, 0 FROM numbers;

    INSERT INTO users (id, name, folded_name, pseudonym, role, simulated, excluded, dealt)
    VALUES (1000, 'paid', 'paid', 'paid', 'rater', 1, 0, 0);
    INSERT INTO studies (id, link_hash, places, quota, completion_code, closed, at)
    VALUES (1, '', 1, 1, 'CODE', 1, '2026-01-01 00:00:00.000000');
    INSERT INTO participations (study_id, user_id, joined_at) SELECT id, 1000, at FROM studies;
    INSERT INTO events (kind, at, image_id, user_id)
    SELECT 'skipped', joined_at, images.id, user_id FROM participations, images
    WHERE images.id NOT IN (SELECT image_id FROM image_names);
"""


def write(old: Path, current: Path) -> None:
    """Create the database `old`, with the rows of the database `current` and the padding."""
    with SQLite(old) as database, database.write() as session:
        migrate(session, VERSION)
    with closing(sqlite3.connect(old)) as connection, connection:
        connection.execute("ATTACH ? AS today", [str(current)])
        tables = "SELECT name FROM sqlite_master WHERE type = 'table' AND name != 'alembic_version'"
        for (table,) in connection.execute(tables).fetchall():
            listed = connection.execute("SELECT name FROM pragma_table_info(?, 'main')", [table])
            columns = ", ".join(f'"{name}"' for (name,) in listed)
            connection.execute(f"INSERT INTO main.{table} SELECT {columns} FROM today.{table}")
        connection.executescript(_PADDING)
