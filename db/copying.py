"""Copying every row of a project, from either kind of database to either."""

from collections.abc import Callable
from itertools import zip_longest
from typing import Any

from sqlalchemy import CursorResult, Table, func, insert, select
from sqlalchemy.orm import Session

from db.engine import UnusableDatabaseError
from db.tables import Image

ROWS_AT_ONCE = 5000

_TABLES = Image.metadata.sorted_tables  # each after those that it refers to


def copy_rows(source: Session, target: Session, progress: Callable[[str, int, int], None]) -> None:
    """Fill the empty tables of `target`, and read them back. Both have the current schema."""
    total = sum(source.scalars(select(func.count()).select_from(t)).one() for t in _TABLES)
    done = 0
    for table in _TABLES:
        with _rows(source, table) as rows:
            for some in rows.partitions():
                progress("Copying rows", done, total)
                target.connection().execute(insert(table), [row._asdict() for row in some])
                done += len(some)
    done = 0
    for table in _TABLES:
        with _rows(source, table) as originals, _rows(target, table) as copies:
            for original, copy in zip_longest(originals.partitions(), copies.partitions()):
                progress("Comparing rows", done, total)
                if original != copy:
                    raise UnusableDatabaseError(
                        f'The copy of the table "{table.name}" differs, and was given up.'
                    )
                done += len(original)
    if target.connection().dialect.name == "postgresql":
        _update_sequences_and_statistics(target)


def _rows(session: Session, table: Table) -> CursorResult[Any]:
    """A table's rows by primary key. One that refers to its own table refers to an earlier row."""
    query = select(table).order_by(*table.primary_key)
    return session.connection().execute(query.execution_options(yield_per=ROWS_AT_ONCE))


def _update_sequences_and_statistics(session: Session) -> None:
    """Bring PostgreSQL's id sequences and planner statistics up to date with the copied rows."""
    for table in _TABLES:
        if (key := table.autoincrement_column) is not None:
            sequence = func.pg_get_serial_sequence(table.name, key.name)
            session.execute(select(func.setval(sequence, func.max(key))))
        session.connection().exec_driver_sql(f'ANALYZE "{table.name}"')
