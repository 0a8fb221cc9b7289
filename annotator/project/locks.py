"""The locks by which a project's threads and processes keep out of each other's way."""

from enum import StrEnum

from db.engine import LockHeldError

__all__ = ["Lock", "LockHeldError"]


class Lock(StrEnum):
    """For `Project.lock`. Who holds two takes them in this order, or waits only so long."""

    WORKER = "worker"  # by the one worker that takes jobs
    FEATURES_COMMAND = "features-command"  # by `fivefold features`, to which the worker gives way
    IMPORT_JOB = "import-job"  # these three, while a job of that kind runs
    RETRAIN_JOB = "retrain-job"
    FEATURES_JOB = "features-job"
    FEATURE_SET = "feature-set"  # while one is started
    BACKUP = "backup"  # while one is made, and by whatever deletes files that one would need
    UPLOADS = "uploads"  # while some are written that no job names yet
    IMAGES = "images"  # while some are imported
    TABLES = "tables"  # while one is imported
    PACKING = "packing"  # while the zip is packed
    WELCOME = "welcome"  # while a server that starts decides on the first admin's link
