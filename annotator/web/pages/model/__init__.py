"""The Model page: retraining, and a look into what it made."""

from annotator.web.pages.model.page import show

__all__ = ["show"]
