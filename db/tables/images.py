"""Images, their names and files, and the admin's reference strengths."""

from datetime import datetime

from sqlalchemy import BigInteger, CheckConstraint, ForeignKey, Index, text
from sqlalchemy.orm import Mapped, mapped_column

from db.columns import Base
from db.vocabulary import ImageState, LinkFault, ReferenceUse, Split


class Image(Base):
    """One picture, known by its hash. The last block of columns is derived from the record."""

    __tablename__ = "images"
    __table_args__ = (
        Index(None, "state", "split", "shuffle"),
        Index(None, "ratings_needed"),
        Index(None, "state", "raters", "position"),
        CheckConstraint("ratings_needed >= 0", name="ratings_needed"),
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    sha256: Mapped[str] = mapped_column(unique=True)
    suffix: Mapped[str]  # of the stored original, such as ".jpg"
    width: Mapped[int]  # of the original, upright
    height: Mapped[int]
    shuffle: Mapped[int] = mapped_column(BigInteger)  # place in the seeded random order
    signature: Mapped[bytes] = mapped_column(deferred=True)  # for finding near-duplicates
    near_duplicate_of: Mapped[int | None] = mapped_column(ForeignKey("images.id"), index=True)
    group: Mapped[str | None] = mapped_column(index=True)  # as given by the admin

    split: Mapped[Split] = mapped_column(default=Split.TRAIN)
    drawn: Mapped[bool] = mapped_column(default=False, index=True)  # was in a hold-out draw

    # Set while the image is, or once it has been, in the queue.
    round: Mapped[int | None] = mapped_column(index=True)
    position: Mapped[int | None] = mapped_column(index=True)
    reason: Mapped[str | None]
    # The ids of the attributes that people are asked for, or None for all. An attribute that has a
    # rating is finished either way.
    asked: Mapped[list[int] | None]

    state: Mapped[ImageState] = mapped_column(default=ImageState.POOL)
    # Whose ratings count. While it is unfinished and has `asked`: only of what is still unsettled.
    raters: Mapped[int] = mapped_column(default=0)
    ratings_given: Mapped[int] = mapped_column(default=0)  # by anyone, changes aside
    ratings_needed: Mapped[int] = mapped_column(default=0)  # 0 outside the queue
    # Of those: how many will not be needed if the next ratings decide the labels early.
    ratings_optional: Mapped[int] = mapped_column(server_default="0")
    due_at: Mapped[datetime | None] = mapped_column(index=True)  # a dispute's next deadline


Index(
    "ix_images_to_hand_out",
    Image.raters.desc(),
    Image.position,
    sqlite_where=text("ratings_needed > 0"),
    postgresql_where=text("ratings_needed > 0"),
)


class ImageName(Base):
    """One file name of an image. Identical files are one image with several names."""

    __tablename__ = "image_names"

    file: Mapped[str] = mapped_column(primary_key=True)
    image_id: Mapped[int] = mapped_column(ForeignKey("images.id"), index=True)


class LinkedOriginal(Base):
    """The location of an original of which the project has no copy."""

    __tablename__ = "linked_originals"

    image_id: Mapped[int] = mapped_column(ForeignKey("images.id"), primary_key=True)
    path: Mapped[str] = mapped_column(index=True)
    size: Mapped[int]
    stamp: Mapped[int] = mapped_column(BigInteger)  # its time of change, in nanoseconds
    fault: Mapped[LinkFault | None] = mapped_column(index=True)  # when it was last looked for


class KnownFile(Base):
    """A file that an import has read. The next one skips it if its size and stamp are the same."""

    __tablename__ = "known_files"

    path: Mapped[str] = mapped_column(primary_key=True)
    size: Mapped[int]
    stamp: Mapped[int] = mapped_column(BigInteger)  # its time of change or, in a zip, its CRC
    sha256: Mapped[str]


class RemovedImage(Base):
    """The hash and id of a removed image, so that no import brings it back or reuses its id."""

    __tablename__ = "removed_images"

    sha256: Mapped[str] = mapped_column(primary_key=True)
    image_id: Mapped[int]
    files_deleted: Mapped[bool] = mapped_column(default=False, index=True)


class RemovedName(Base):
    """A name of a removed image, so that a table's rows about it reach no other image."""

    __tablename__ = "removed_names"

    file: Mapped[str] = mapped_column(primary_key=True)
    sha256: Mapped[str]


class FolderLabel(Base):
    """The label that an image's class folders gave at the last import. None if they conflicted."""

    __tablename__ = "folder_labels"

    image_id: Mapped[int] = mapped_column(ForeignKey("images.id"), primary_key=True)
    attribute_id: Mapped[int] = mapped_column(ForeignKey("attributes.id"), primary_key=True)
    label: Mapped[bool | None]


class ReferenceImage(Base):
    """A gold image or an example: an image with the admin's own strengths."""

    __tablename__ = "reference_images"

    image_id: Mapped[int] = mapped_column(ForeignKey("images.id"), primary_key=True)
    use: Mapped[ReferenceUse]
    note: Mapped[str] = mapped_column(default="")


class ReferenceStrength(Base):
    """The admin's strength for one attribute of a gold image or an example."""

    __tablename__ = "reference_strengths"
    __table_args__ = (CheckConstraint("millionths BETWEEN 0 AND 1000000", name="range"),)

    image_id: Mapped[int] = mapped_column(
        ForeignKey("reference_images.image_id", ondelete="CASCADE"), primary_key=True
    )
    attribute_id: Mapped[int] = mapped_column(ForeignKey("attributes.id"), primary_key=True)
    millionths: Mapped[int]
