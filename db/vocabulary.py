"""The closed sets of words that columns may hold."""

from enum import StrEnum


class Role(StrEnum):
    RATER = "rater"
    ADMIN = "admin"


class Stage(StrEnum):
    """Whether a rating was given before or after seeing the others."""

    BLIND = "blind"
    REVISED = "revised"


class Split(StrEnum):
    TRAIN = "train"
    TEST = "test"
    RESERVE = "reserve"


class ImageState(StrEnum):
    POOL = "pool"
    OPEN = "open"
    DISPUTED = "disputed"
    FINISHED = "finished"
    UNUSABLE = "unusable"


class Standing(StrEnum):
    """Where one attribute of one image stands."""

    RATING = "rating"
    EXTRA_RATERS = "extra_raters"
    DISCUSSION = "discussion"
    NEEDS_DECISION = "needs_decision"
    SETTLED = "settled"


DISPUTED = (Standing.EXTRA_RATERS, Standing.DISCUSSION, Standing.NEEDS_DECISION)


class Source(StrEnum):
    """Where a label came from, from the most trusted to the least."""

    CROWD = "crowd"
    DISCUSSION = "discussion"
    UNDISCUSSED = "undiscussed"
    ADMIN = "admin"
    IMPORTED = "imported"


class EventKind(StrEnum):
    SKIPPED = "skipped"
    EXTRA_RATERS_ASKED = "extra_raters_asked"  # value: raters in all, old ones included
    DISCUSSION_OPENED = "discussion_opened"
    SPREAD_SEEN = "spread_seen"
    COMMENTED = "commented"  # text: the comment
    JUDGED = "judged"
    DECIDED = "decided"  # value: the label
    SETTLED_EARLY = "settled_early"
    SET_ASIDE = "set_aside"
    RESTORED = "restored"
    SETTINGS_CHANGED = "settings_changed"  # text: the new values, as JSON


class JobKind(StrEnum):
    """In the order in which the worker takes them."""

    IMPORT = "import"
    RETRAIN = "retrain"
    FEATURES = "features"


class JobState(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
