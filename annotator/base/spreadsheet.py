"""Keeps users' text from running as a formula in a spreadsheet, in a way that an import undoes."""

import re

# Apostrophes count, so that text which already looks escaped comes back as it went out.
_LIKE_A_FORMULA = re.compile(r"'*[=+\-@\s]")


def escape_text(text: str) -> str:
    return f"'{text}" if _LIKE_A_FORMULA.match(text) else text


def unescape_text(cell: str) -> str:
    return cell.removeprefix("'") if _LIKE_A_FORMULA.match(cell) else cell


def escape_file(file: str) -> str:
    """Unlike an apostrophe, "./" leaves a path that still leads to the image on disk."""
    return f"./{file}" if _LIKE_A_FORMULA.match(file) else file
