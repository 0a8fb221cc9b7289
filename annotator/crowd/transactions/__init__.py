"""The one way in to the stored labels, which can lag behind the record (see `pending`).

A plain `project.read()` refuses to read them. Choose by what the caller needs:

- `read_labels` for a page or a count. It never waits for a wide change.
- `read_complete_labels` for an export, a retrain or an audit. Every image follows the same rules.
- `change_labels` for a change of the rules or of an audit, and `change_images` for a ruling on
  given images. They bring the labels up to date first, and apply what follows from the change.
"""

from annotator.crowd.transactions.labels import change_labels, read_complete_labels, read_labels
from annotator.crowd.transactions.withdrawal_guard import change_images

__all__ = ["change_images", "change_labels", "read_complete_labels", "read_labels"]
