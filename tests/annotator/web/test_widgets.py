import pytest
from sqlalchemy.exc import OperationalError

from annotator.base.errors import FivefoldError
from annotator.jobs import ledger
from annotator.web import messages, widgets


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


def test_a_command_in_a_notice_or_on_a_message_page_is_quoted_without_backticks(monkeypatch):
    drawn = []
    monkeypatch.setattr(widgets.st, "html", drawn.append)
    widgets.notice("warning", ledger.NO_WORKER)
    page = messages.message_page(409, "Nothing to download", ledger.NO_WORKER)
    for html in (*drawn, page.body.decode()):
        assert "Start &quot;fivefold worker&quot;, or" in html
        assert "`" not in html
