"""Labels that are already agreed, coming in `from_table` or `from_folders`.

Both give their rows to `merging`, which stores what is new. `class_folders` reads what the names of
folders say, and `folder_memory` keeps what they said last time.
"""

from annotator.intake.labels.from_folders import add_folder_labels
from annotator.intake.labels.from_table import add_labels, take_labels

__all__ = ["add_folder_labels", "add_labels", "take_labels"]
