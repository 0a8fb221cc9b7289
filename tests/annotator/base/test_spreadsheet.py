import pytest
from hypothesis import given
from hypothesis import strategies as st

from annotator.base.spreadsheet import escape_file, escape_text, unescape_text
from annotator.intake.names import file_name


@given(st.text("'=+-@\t a1"))
def test_any_text_comes_back_as_it_went_out_and_is_never_a_formula(text):
    cell = escape_text(text)
    assert not cell.startswith(tuple("=+-@\t "))
    assert unescape_text(cell) == text


@pytest.mark.parametrize("text", ["sunny", "'tis", "a=b", "2016-06-05"])
def test_harmless_text_is_left_alone(text):
    assert escape_text(text) == escape_file(text) == unescape_text(text) == text


@pytest.mark.parametrize("file", ["=1+1.jpg", "-1.jpg", "@home/1.jpg", " 1.jpg"])
def test_a_file_that_starts_like_a_formula_stays_a_path_to_the_same_image(file):
    assert escape_file(file) == f"./{file}"
    assert file_name(escape_file(file)) == file
