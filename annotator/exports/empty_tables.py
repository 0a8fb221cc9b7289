"""Finding the tables that would be empty, without counting their rows."""

from sqlalchemy import select

from annotator.exports.formats.registry import Format
from annotator.project import Project


def empty_tables(project: Project) -> dict[Format, str]:
    """The reason why each empty table is empty. The dataset is not checked."""
    checks = {format: format.spec.emptiness for format in Format if format.spec.emptiness}
    with project.read() as session:
        return {
            format: reason
            for format, (any_row, reason) in checks.items()
            if not session.scalar(select(any_row.exists()))
        }
