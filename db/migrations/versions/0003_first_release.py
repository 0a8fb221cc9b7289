"""The schema of the first release."""

import sqlalchemy as sa
from alembic import op

from db.columns import TEXT

revision = "0003"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "attributes",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("name", TEXT, nullable=False),
        sa.Column("description", TEXT, nullable=False),
        sa.Column("retired", sa.Boolean(), nullable=False),
        sa.Column("prompt", TEXT, server_default="", nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("name"),
    )

    op.create_table(
        "feature_sets",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("key", TEXT, nullable=False),
        sa.Column("backbone", TEXT, nullable=False),
        sa.Column("backbone_fingerprint", TEXT, nullable=False),
        sa.Column("images_then", sa.Integer(), nullable=False),
        sa.Column("weights", TEXT, nullable=True),
        sa.Column("tuned_from_id", sa.Integer(), nullable=True),
        sa.ForeignKeyConstraint(["tuned_from_id"], ["feature_sets.id"]),
        sa.PrimaryKeyConstraint("id"),
    )

    op.create_table(
        "images",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("sha256", TEXT, nullable=False),
        sa.Column("suffix", TEXT, nullable=False),
        sa.Column("width", sa.Integer(), nullable=False),
        sa.Column("height", sa.Integer(), nullable=False),
        sa.Column("shuffle", sa.BigInteger(), nullable=False),
        sa.Column("signature", sa.LargeBinary(), nullable=False),
        sa.Column("near_duplicate_of", sa.Integer(), nullable=True),
        sa.Column("group", TEXT, nullable=True),
        sa.Column("split", sa.String(32), nullable=False),
        sa.Column("drawn", sa.Boolean(), nullable=False),
        sa.Column("round", sa.Integer(), nullable=True),
        sa.Column("position", sa.Integer(), nullable=True),
        sa.Column("reason", TEXT, nullable=True),
        sa.Column("state", sa.String(32), nullable=False),
        sa.Column("raters", sa.Integer(), nullable=False),
        sa.Column("ratings_given", sa.Integer(), nullable=False),
        sa.Column("ratings_needed", sa.Integer(), nullable=False),
        sa.Column("due_at", sa.DateTime(), nullable=True),
        sa.CheckConstraint("ratings_needed >= 0", name=op.f("ck_images_ratings_needed")),
        sa.ForeignKeyConstraint(["near_duplicate_of"], ["images.id"]),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("sha256"),
    )
    op.create_index("ix_images_drawn", "images", ["drawn"])
    op.create_index("ix_images_due_at", "images", ["due_at"])
    op.create_index("ix_images_position", "images", ["position"])
    op.create_index("ix_images_ratings_needed", "images", ["ratings_needed"])
    op.create_index("ix_images_state_split_shuffle", "images", ["state", "split", "shuffle"])
    op.create_index("ix_images_near_duplicate_of", "images", ["near_duplicate_of"])
    op.create_index("ix_images_state_raters_position", "images", ["state", "raters", "position"])
    op.create_index("ix_images_group", "images", ["group"])
    op.create_index("ix_images_round", "images", ["round"])
    op.create_index(
        "ix_images_to_hand_out",
        "images",
        [sa.desc("raters"), "position"],
        sqlite_where=sa.text("ratings_needed > 0"),
        postgresql_where=sa.text("ratings_needed > 0"),
    )

    op.create_table(
        "jobs",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("kind", sa.String(32), nullable=False),
        sa.Column("state", sa.String(32), nullable=False),
        sa.Column("arguments", sa.JSON(), nullable=False),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("step", TEXT, nullable=False),
        sa.Column("done", sa.Integer(), nullable=False),
        sa.Column("total", sa.Integer(), nullable=False),
        sa.Column("outcome", TEXT, nullable=False),
        sa.Column("requested_at", sa.DateTime(), nullable=False),
        sa.Column("ended_at", sa.DateTime(), nullable=True),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("ix_jobs_state_kind", "jobs", ["state", "kind"])

    op.create_table(
        "settings",
        sa.Column("id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("json", TEXT, nullable=False),
        sa.CheckConstraint("id = 1", name=op.f("ck_settings_one_row")),
        sa.PrimaryKeyConstraint("id"),
    )

    op.create_table(
        "studies",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("link_hash", TEXT, nullable=False),
        sa.Column("places", sa.Integer(), nullable=False),
        sa.Column("quota", sa.Integer(), nullable=False),
        sa.Column("completion_code", TEXT, nullable=False),
        sa.Column("closed", sa.Boolean(), nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("link_hash"),
    )

    op.create_table(
        "users",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("name", TEXT, nullable=False),
        sa.Column("folded_name", TEXT, nullable=False),
        sa.Column("pseudonym", TEXT, nullable=False),
        sa.Column("role", sa.String(32), nullable=False),
        sa.Column("simulated", sa.Boolean(), nullable=False),
        sa.Column("link_hash", TEXT, nullable=True),
        sa.Column("prolific_id", TEXT, nullable=True),
        sa.Column("excluded", sa.Boolean(), nullable=False),
        sa.Column("last_seen_at", sa.DateTime(), nullable=True),
        sa.Column("last_rated_at", sa.DateTime(), nullable=True),
        sa.Column("dealt", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("folded_name"),
        sa.UniqueConstraint("link_hash"),
        sa.UniqueConstraint("prolific_id"),
        sa.UniqueConstraint("pseudonym"),
    )

    op.create_table(
        "consensus",
        sa.Column("image_id", sa.Integer(), nullable=False),
        sa.Column("attribute_id", sa.Integer(), nullable=False),
        sa.Column("standing", sa.String(32), nullable=False),
        sa.Column("raters", sa.Integer(), nullable=False),
        sa.Column("strength", sa.Double(), nullable=True),
        sa.Column("variance", sa.Double(), nullable=True),
        sa.Column("label", sa.Boolean(), nullable=True),
        sa.Column("source", sa.String(32), nullable=True),
        sa.Column("discussion_opened_at", sa.DateTime(), nullable=True),
        sa.CheckConstraint(
            "(standing = 'settled') = (label IS NOT NULL)", name=op.f("ck_consensus_label")
        ),
        sa.CheckConstraint(
            "(standing = 'settled') = (source IS NOT NULL)", name=op.f("ck_consensus_source")
        ),
        sa.ForeignKeyConstraint(["attribute_id"], ["attributes.id"]),
        sa.ForeignKeyConstraint(["image_id"], ["images.id"]),
        sa.PrimaryKeyConstraint("image_id", "attribute_id"),
    )
    op.create_index("ix_consensus_standing", "consensus", ["standing"])
    op.create_index("ix_consensus_source_image_id", "consensus", ["source", "image_id"])
    op.create_index(
        "ix_consensus_tally",
        "consensus",
        [
            *("attribute_id", "source", "label", "raters"),
            *("image_id", "standing", "strength", "variance"),
        ],
    )

    op.create_table(
        "events",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("kind", sa.String(32), nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.Column("image_id", sa.Integer(), nullable=True),
        sa.Column("attribute_id", sa.Integer(), nullable=True),
        sa.Column("user_id", sa.Integer(), nullable=True),
        sa.Column("value", sa.Integer(), nullable=True),
        sa.Column("text", TEXT, nullable=True),
        sa.ForeignKeyConstraint(["attribute_id"], ["attributes.id"]),
        sa.ForeignKeyConstraint(["image_id"], ["images.id"]),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"]),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("ix_events_image_id_kind_user_id", "events", ["image_id", "kind", "user_id"])
    op.create_index("ix_events_user_id_kind", "events", ["user_id", "kind"])
    op.create_index("ix_events_kind", "events", ["kind", "image_id", "attribute_id"])

    op.create_table(
        "image_names",
        sa.Column("file", TEXT, nullable=False),
        sa.Column("image_id", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["image_id"], ["images.id"]),
        sa.PrimaryKeyConstraint("file"),
    )
    op.create_index("ix_image_names_image_id", "image_names", ["image_id"])

    op.create_table(
        "imported_labels",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("image_id", sa.Integer(), nullable=False),
        sa.Column("attribute_id", sa.Integer(), nullable=False),
        sa.Column("label", sa.Boolean(), nullable=True),
        sa.Column("millionths", sa.Integer(), nullable=True),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.CheckConstraint(
            "millionths BETWEEN 0 AND 1000000", name=op.f("ck_imported_labels_range")
        ),
        sa.ForeignKeyConstraint(["attribute_id"], ["attributes.id"]),
        sa.ForeignKeyConstraint(["image_id"], ["images.id"]),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("ix_imported_labels_image_id", "imported_labels", ["image_id"])

    op.create_table(
        "leases",
        sa.Column("user_id", sa.Integer(), nullable=False),
        sa.Column("image_id", sa.Integer(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("expires_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(["image_id"], ["images.id"]),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"]),
        sa.PrimaryKeyConstraint("user_id", "image_id"),
    )
    op.create_index("ix_leases_image_id", "leases", ["image_id"])

    op.create_table(
        "logins",
        sa.Column("cookie_hash", TEXT, nullable=False),
        sa.Column("user_id", sa.Integer(), nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"]),
        sa.PrimaryKeyConstraint("cookie_hash"),
    )
    op.create_index("ix_logins_user_id", "logins", ["user_id"])

    op.create_table(
        "models",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("folder", TEXT, nullable=False),
        sa.Column("feature_set_id", sa.Integer(), nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.Column("device", TEXT, nullable=False),
        sa.Column("trained_on", sa.Integer(), nullable=False),
        sa.Column("scored_on", sa.Integer(), nullable=False),
        sa.Column("details", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(["feature_set_id"], ["feature_sets.id"]),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("folder"),
    )

    op.create_table(
        "participations",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("study_id", sa.Integer(), nullable=False),
        sa.Column("user_id", sa.Integer(), nullable=False),
        sa.Column("session_hash", TEXT, nullable=True),
        sa.Column("joined_at", sa.DateTime(), nullable=False),
        sa.Column("completed_at", sa.DateTime(), nullable=True),
        sa.ForeignKeyConstraint(["study_id"], ["studies.id"]),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"]),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("user_id", "study_id"),
    )
    op.create_index("ix_participations_study_id", "participations", ["study_id"])

    op.create_table(
        "picks",
        sa.Column("rank", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("image_id", sa.Integer(), nullable=False),
        sa.Column("reason", TEXT, nullable=False),
        sa.ForeignKeyConstraint(["image_id"], ["images.id"]),
        sa.PrimaryKeyConstraint("rank"),
        sa.UniqueConstraint("image_id"),
    )

    op.create_table(
        "ratings",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("image_id", sa.Integer(), nullable=False),
        sa.Column("user_id", sa.Integer(), nullable=False),
        sa.Column("stage", sa.String(32), nullable=False),
        sa.Column("key", TEXT, nullable=True),
        sa.Column("imported", sa.Boolean(), nullable=False),
        sa.Column("at", sa.DateTime(), nullable=True),
        sa.Column("seconds", sa.Double(), nullable=True),
        sa.ForeignKeyConstraint(["image_id"], ["images.id"]),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"]),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("key"),
    )
    op.create_index("ix_ratings_image_id_user_id", "ratings", ["image_id", "user_id"])
    op.create_index("ix_ratings_user_id_image_id", "ratings", ["user_id", "image_id"])
    op.create_index(
        "ix_ratings_at_the_desk",
        "ratings",
        ["id"],
        sqlite_where=sa.text("imported = 0"),
        postgresql_where=sa.text("NOT imported"),
    )

    op.create_table(
        "reference_images",
        sa.Column("image_id", sa.Integer(), nullable=False),
        sa.Column("use", sa.String(32), nullable=False),
        sa.Column("note", TEXT, nullable=False),
        sa.ForeignKeyConstraint(["image_id"], ["images.id"]),
        sa.PrimaryKeyConstraint("image_id"),
    )

    op.create_table(
        "reference_strengths",
        sa.Column("image_id", sa.Integer(), nullable=False),
        sa.Column("attribute_id", sa.Integer(), nullable=False),
        sa.Column("millionths", sa.Integer(), nullable=False),
        sa.CheckConstraint(
            "millionths BETWEEN 0 AND 1000000", name=op.f("ck_reference_strengths_range")
        ),
        sa.ForeignKeyConstraint(["attribute_id"], ["attributes.id"]),
        sa.ForeignKeyConstraint(["image_id"], ["reference_images.image_id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("image_id", "attribute_id"),
    )

    op.create_table(
        "rounds",
        sa.Column("number", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.Column("model_id", sa.Integer(), nullable=True),
        sa.Column("last_position", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["model_id"], ["models.id"]),
        sa.PrimaryKeyConstraint("number"),
    )

    op.create_table(
        "strengths",
        sa.Column("rating_id", sa.Integer(), nullable=False),
        sa.Column("attribute_id", sa.Integer(), nullable=False),
        sa.Column("millionths", sa.Integer(), nullable=False),
        sa.CheckConstraint("millionths BETWEEN 0 AND 1000000", name=op.f("ck_strengths_range")),
        sa.ForeignKeyConstraint(["attribute_id"], ["attributes.id"]),
        sa.ForeignKeyConstraint(["rating_id"], ["ratings.id"]),
        sa.PrimaryKeyConstraint("rating_id", "attribute_id"),
    )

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
