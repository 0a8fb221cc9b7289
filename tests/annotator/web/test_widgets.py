import pytest
from sqlalchemy.exc import OperationalError

from annotator.base.errors import FivefoldError
from annotator.web import widgets


@pytest.mark.parametrize(
    ("error", "words"),
    [
        (FivefoldError("See <b>https://a.org/_x_"), "See &lt;b&gt;https://a.org/_x_"),
        (OperationalError(None, None, Exception("secret host")), "database does not answer"),
        (KeyError("secret file"), "Something went wrong on this page"),
    ],
)
def test_an_error_that_no_page_caught_is_shown_in_our_words(error, words, monkeypatch):
    drawn = []
    monkeypatch.setattr(widgets.st, "html", drawn.append)
    assert widgets.explain(error), "Streamlit would show its own message"
    (html,) = drawn
    assert words in html
    assert "secret" not in html
