"""Escaping users' text so that no spreadsheet runs it as a formula. An import undoes this."""

import re

# Apostrophes count, so that text which already looks escaped comes back as it went out.
_LIKE_A_FORMULA = re.compile(r"'*[=+\-@\s]")


def escape_text(text: str) -> str:
    return f"'{text}" if _LIKE_A_FORMULA.match(text) else text


def unescape_text(cell: str) -> str:
    return cell.removeprefix("'") if _LIKE_A_FORMULA.match(cell) else cell


def escape_file(file: str) -> str:
    """Escape a file's name with "./", which unlike an apostrophe still leads to the image."""
    return f"./{file}" if _LIKE_A_FORMULA.match(file) else file
