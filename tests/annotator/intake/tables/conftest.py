import pytest

from annotator.base.errors import FivefoldError
from annotator.intake.ratings import add_ratings
from tests.support.crowd import add_rows
from tests.support.tables import given


@pytest.fixture
def project(project):
    """With the images 1.jpg to 3.jpg."""
    add_rows(project, 3)
    return project


@pytest.fixture
def refusal(project):
    """The message with which a table of ratings is refused, having imported nothing."""

    def refusal(path, **options):
        with pytest.raises(FivefoldError, match=r"Nothing was imported\.$") as refused:
            add_ratings(project, path, **options)
        assert not given(project)
        return str(refused.value)

    return refusal
