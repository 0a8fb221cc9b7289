"""What keeps a large project quick: indexes, a stored screening, and judging in batches."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "stale_images",
        sa.Column("image_id", sa.Integer(), autoincrement=False, nullable=False),
        sa.ForeignKeyConstraint(["image_id"], ["images.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("image_id"),
    )
    op.create_table(
        "screenings",
        sa.Column("id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.Column("figures", sa.JSON(), nullable=False),
        sa.CheckConstraint("id = 1", name="one_row"),
        sa.PrimaryKeyConstraint("id"),
    )

    op.create_index("ix_images_group", "images", ["group"])
    op.create_index("ix_images_round", "images", ["round"])
    op.create_index(
        "ix_images_to_hand_out",
        "images",
        [sa.desc("raters"), "position"],
        sqlite_where=sa.text("ratings_needed > 0"),
        postgresql_where=sa.text("ratings_needed > 0"),
    )
    op.create_index("ix_events_kind", "events", ["kind", "image_id", "attribute_id"])
    op.create_index(
        "ix_ratings_at_the_desk",
        "ratings",
        ["id"],
        sqlite_where=sa.text("imported = 0"),
        postgresql_where=sa.text("NOT imported"),
    )
    op.create_index("ix_consensus_source_image_id", "consensus", ["source", "image_id"])
    op.create_index(
        "ix_consensus_tally",
        "consensus",
        [
            *("attribute_id", "source", "label", "raters"),
            *("image_id", "standing", "strength", "variance"),
        ],
    )
