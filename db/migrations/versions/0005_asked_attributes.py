"""Images that are asked for some attributes only, and audits that order pairs."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    for table in ("images", "picks", "leases"):
        op.add_column(table, sa.Column("asked", sa.JSON(), nullable=True))
    op.add_column("images", _count("ratings_optional"))
    op.add_column("removed_work", sa.Column("strengths", sa.Integer(), nullable=True))

    op.add_column("audit_images", sa.Column("pair_ranks", sa.LargeBinary(), nullable=True))
    op.add_column("audit_images", _count("cut"))
    op.add_column("audits", _count("ranks"))
    for table in ("audits", "audit_steps"):
        op.add_column(table, sa.Column("sent_back", sa.JSON(), server_default="[]", nullable=False))
    # An earlier audit keeps its order of whole images. `written` was the cut that they followed.
    written = "(SELECT written FROM audits WHERE audits.id = audit_id)"
    op.execute(f"UPDATE audit_images SET cut = {written} WHERE NOT sampled AND rank < {written}")
    op.execute(
        "UPDATE audits SET ranks = candidates, "
        "written = CASE WHEN written = cut THEN candidates ELSE 0 END"
    )


def _count(name: str) -> sa.Column[int]:
    return sa.Column(name, sa.Integer(), server_default="0", nullable=False)
