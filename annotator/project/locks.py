"""The named locks that a project's threads and processes share."""

from enum import StrEnum

from db.engine import LockHeldError

__all__ = ["Lock", "LockHeldError"]


class Lock(StrEnum):
    """The locks that `Project.lock` takes.

    To avoid deadlock, take several in this order, or else with a limited wait.
    """

    WORKER = "worker"  # held by the one worker that takes jobs
    FEATURES_COMMAND = "features-command"  # by `fivefold features`, to which the worker gives way
    IMPORT_JOB = "import-job"  # these five, while a job of that kind runs
    RETRAIN_JOB = "retrain-job"
    FEATURES_JOB = "features-job"
    PACKING_JOB = "packing-job"
    SCREENING_JOB = "screening-job"
    FEATURE_SET = "feature-set"  # while a feature set is created
    BACKUP = "backup"  # during a backup, and while files that a backup would need are deleted
    UPLOADS = "uploads"  # while uploads are written that no job refers to yet
    IMAGES = "images"  # while images are imported
    TABLES = "tables"  # while a table is imported
    PACKING = "packing"  # while the zip is packed
    FIRST_ADMIN_LINK = "welcome"  # while a server that starts decides on the first admin's link
