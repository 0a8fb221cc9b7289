"""The one spelling under which an image's name is stored and looked up."""

import unicodedata


def file_name(typed: str, prefix: str = "") -> str:
    """Normalise a name, and put it below the folder `prefix`.

    The result is NFC, with forward slashes and no empty or "." parts.
    """
    path = unicodedata.normalize("NFC", f"{prefix}/{typed}").replace("\\", "/")
    return "/".join(part for part in path.split("/") if part not in ("", "."))
