"""The rules of a form that starts from stored values, without a browser."""

import sys

import pytest
from streamlit.testing.v1 import AppTest

from annotator.base.errors import FivefoldError
from annotator.web.widgets import checked_number


def script(stored, saves):
    import streamlit as st

    from annotator.web.stored_form import StoredForm

    def save(edits):
        saves.append(edits)
        stored.update(edits)

    form = StoredForm("card", lambda: dict(stored))
    with st.form("card"):
        form.text("title", "Title")
        form.text("creator", "Creator")
        form.number("size", "Size", 1, 9)
        form.submit("Save", save)


class Tab:
    def __init__(self, stored):
        self.saves = []
        self.app = AppTest.from_function(
            script, args=(stored, self.saves), default_timeout=60
        ).run()

    def press(self, label, **typed):
        for field in self.app.text_input:
            if field.label.lower() in typed:
                field.set_value(typed[field.label.lower()])
        next(button for button in self.app.button if button.label == label).click().run()
        assert not self.app.exception

    @property
    def fields(self):
        return [field.value for field in self.app.text_input]

    @property
    def notices(self):
        return " ".join(each.proto.body for each in self.app.get("html"))


@pytest.fixture
def stored(monkeypatch):
    # Streamlit puts its script there, and later tests' child processes would run it.
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])
    return {"title": "old", "creator": None, "size": 10**20}


def test_a_save_stores_only_what_was_edited_and_then_shows_what_is_stored(stored):
    tab = Tab(stored)
    stored["title"] = "newer"
    tab.press("Save", creator=" a lab ")
    assert tab.saves == [{"creator": "a lab"}]
    assert tab.fields == ["newer", "a lab", str(10**20)]


@pytest.mark.parametrize(("choice", "title"), [("Save mine", "mine"), ("Keep the other", "newer")])
def test_a_clash_stores_nothing_until_the_admin_chooses(stored, choice, title):
    tab = Tab(stored)
    stored["title"] = "newer"
    tab.press("Save", title="mine", size="3")
    assert (tab.saves, tab.fields[0]) == ([], "mine")
    assert "Title is now &quot;newer&quot;" in tab.notices
    tab.press(choice)
    assert stored == {"title": title, "creator": None, "size": 3}
    assert tab.fields == [title, "", "3"]


def test_save_mine_replaces_only_a_value_that_the_admin_has_seen(stored):
    tab = Tab(stored)
    stored["title"] = "newer"
    tab.press("Save", title="mine")
    stored["title"] = "newest"
    tab.press("Save mine")
    assert stored["title"] == "newest"
    assert "newest" in tab.notices


def test_the_same_edit_in_two_tabs_is_no_clash(stored):
    for tab in (Tab(stored), Tab(stored)):
        tab.press("Save", title="same")
        assert "Saved." in tab.notices


def test_a_bad_number_stores_nothing_and_leaves_all_that_was_typed(stored):
    tab = Tab(stored)
    tab.press("Save", title="mine", size="10")
    assert (tab.saves, tab.fields) == ([], ["mine", "", "10"])
    assert "from 1 to 9" in tab.notices


@pytest.mark.parametrize("typed", ["", " ", "0", "101", "2.5", "1,5", "five", "1e2", "9" * 40])
def test_what_is_no_whole_number_in_range_is_refused(typed):
    with pytest.raises(FivefoldError, match="a whole number from 1 to 100"):
        checked_number("Raters", typed, 1, 100)


@pytest.mark.parametrize("typed", ["nan", "inf", "-0.1", "15%", "0,2"])
def test_what_is_no_share_in_range_is_refused(typed):
    with pytest.raises(FivefoldError, match=r"a number from 0 to 0\.5"):
        checked_number("Share", typed, 0.0, 0.5)
