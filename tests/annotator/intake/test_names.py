import pytest

from annotator.intake.names import file_name


@pytest.mark.parametrize(
    ("typed", "prefix", "stored"),
    [
        ("1.jpg", "", "1.jpg"),
        ("1.jpg", "day2", "day2/1.jpg"),
        ("/1.jpg", "day2/", "day2/1.jpg"),
        ("./a//1.jpg", "", "a/1.jpg"),
        (".\\a\\1.JPG", "", "a/1.JPG"),
        ("cafe\u0301.jpg", "e\u0301te\u0301", "\xe9t\xe9/caf\xe9.jpg"),
    ],
)
def test_a_name_has_one_stored_form(typed, prefix, stored):
    assert file_name(typed, prefix) == stored
    assert file_name(stored) == stored
