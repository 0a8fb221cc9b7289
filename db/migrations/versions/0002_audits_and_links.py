"""Audits, linked and removed images, prompts and fine-tuned feature sets."""

import sqlalchemy as sa
from alembic import op

from db.columns import TEXT

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "known_files",
        sa.Column("path", TEXT, nullable=False),
        sa.Column("size", sa.Integer(), nullable=False),
        sa.Column("stamp", sa.BigInteger(), nullable=False),
        sa.Column("sha256", TEXT, nullable=False),
        sa.PrimaryKeyConstraint("path"),
    )
    op.create_table(
        "removed_images",
        sa.Column("sha256", TEXT, nullable=False),
        sa.Column("image_id", sa.Integer(), nullable=False),
        sa.Column("files_deleted", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("sha256"),
    )
    op.create_index("ix_removed_images_files_deleted", "removed_images", ["files_deleted"])
    op.create_table(
        "removed_names",
        sa.Column("file", TEXT, nullable=False),
        sa.Column("sha256", TEXT, nullable=False),
        sa.PrimaryKeyConstraint("file"),
    )
    op.create_table(
        "folder_labels",
        sa.Column("image_id", sa.Integer(), nullable=False),
        sa.Column("attribute_id", sa.Integer(), nullable=False),
        sa.Column("label", sa.Boolean(), nullable=True),
        sa.ForeignKeyConstraint(["attribute_id"], ["attributes.id"]),
        sa.ForeignKeyConstraint(["image_id"], ["images.id"]),
        sa.PrimaryKeyConstraint("image_id", "attribute_id"),
    )

    op.create_table(
        "linked_originals",
        sa.Column("image_id", sa.Integer(), nullable=False),
        sa.Column("path", TEXT, nullable=False),
        sa.Column("size", sa.Integer(), nullable=False),
        sa.Column("stamp", sa.BigInteger(), nullable=False),
        sa.Column("fault", sa.String(32), nullable=True),
        sa.ForeignKeyConstraint(["image_id"], ["images.id"]),
        sa.PrimaryKeyConstraint("image_id"),
    )
    op.create_index("ix_linked_originals_fault", "linked_originals", ["fault"])
    op.create_index("ix_linked_originals_path", "linked_originals", ["path"])

    op.create_table(
        "audits",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("model_id", sa.Integer(), nullable=False),
        sa.Column("attribute_ids", sa.JSON(), nullable=False),
        sa.Column("max_error", sa.Double(), nullable=False),
        sa.Column("risk", sa.Double(), nullable=False),
        sa.Column("images", sa.Integer(), nullable=False),
        sa.Column("candidates", sa.Integer(), nullable=False),
        sa.Column("sample", sa.Integer(), nullable=False),
        sa.Column("last_image_id", sa.Integer(), nullable=False),
        sa.Column("state", sa.String(32), nullable=False),
        sa.Column("cut", sa.Integer(), nullable=False),
        sa.Column("errors", sa.Integer(), nullable=False),
        sa.Column("written", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["model_id"], ["models.id"]),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "audit_images",
        sa.Column("audit_id", sa.Integer(), nullable=False),
        sa.Column("rank", sa.Integer(), nullable=False),
        sa.Column("image_id", sa.Integer(), nullable=True),
        sa.Column("strengths", sa.LargeBinary(), nullable=False),
        sa.Column("sampled", sa.Boolean(), nullable=False),
        sa.Column("confirmed", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["audit_id"], ["audits.id"]),
        sa.ForeignKeyConstraint(["image_id"], ["images.id"]),
        sa.PrimaryKeyConstraint("audit_id", "rank"),
    )
    op.create_index(
        "ix_audit_images_audit_id_sampled_rank", "audit_images", ["audit_id", "sampled", "rank"]
    )
    op.create_index("ix_audit_images_image_id", "audit_images", ["image_id"])

    op.create_table(
        "audit_steps",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("audit_id", sa.Integer(), nullable=False),
        sa.Column("state", sa.String(32), nullable=False),
        sa.Column("cut", sa.Integer(), nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.Column("user_id", sa.Integer(), nullable=True),
        sa.Column("why", TEXT, nullable=False),
        sa.ForeignKeyConstraint(["audit_id"], ["audits.id"]),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"]),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("ix_audit_steps_audit_id", "audit_steps", ["audit_id"])

    op.add_column("attributes", sa.Column("prompt", TEXT, server_default="", nullable=False))

    op.add_column("feature_sets", sa.Column("weights", TEXT, nullable=True))
    # Alembic would rebuild the table to add a foreign key, which the models' own keys forbid.
    op.execute(
        "ALTER TABLE feature_sets ADD COLUMN tuned_from_id INTEGER "
        "CONSTRAINT fk_feature_sets_tuned_from_id REFERENCES feature_sets (id)"
    )
    # Their caches lack the earlier maps. A set that was fitted on no images counts as outgrown.
    op.execute("UPDATE feature_sets SET images_then = 0")

    op.drop_index("ix_images_state_raters")
    op.create_index("ix_images_near_duplicate_of", "images", ["near_duplicate_of"])
    op.create_index("ix_images_state_raters_position", "images", ["state", "raters", "position"])
