"""Finding the image behind an address in Label Studio: an upload, a local file or a URL."""

import re
from collections.abc import Mapping
from functools import cached_property
from urllib.parse import unquote

from annotator.intake.names import bare_name, file_name
from annotator.intake.tables.cells import BadRowError, quoted
from annotator.intake.tables.matching import FileIndex
from annotator.project import Project

_LOCAL_FILE = re.compile(r".*/data/local-files/?\?d=([^&]*).*")
_WEB = re.compile(r"(?:https?://[^/]*|(?=/data/upload/))([^?#]*).*", re.IGNORECASE)
_UPLOAD = re.compile(r"(?:.*/)?upload/\d+/[0-9a-f]{8}-([^/]+)")


class AddressIndex(FileIndex):
    def __init__(self, project: Project, prefix: str) -> None:
        super().__init__(project, prefix)
        self._found: dict[str, tuple[int, str]] = {}  # by path
        self._paths: dict[str, str] = {}  # by stored name

    def find(self, cell: str) -> tuple[int, str]:
        encoded = _LOCAL_FILE.fullmatch(cell) or _WEB.fullmatch(cell)
        path = file_name(unquote(encoded[1]) if encoded else cell)
        if path not in self._found:
            upload = _UPLOAD.fullmatch(path)
            self._found[path] = self._uploaded(path, upload[1]) if upload else self._located(path)
        return self._found[path]

    def _uploaded(self, path: str, name: str) -> tuple[int, str]:
        """An upload loses its folder and some characters, and gains eight random digits."""
        taken_from_there = self._by_bare_name.get(bare_name(path))
        return self._only(name, taken_from_there or self._by_upload_name.get(name, []))

    def _located(self, path: str) -> tuple[int, str]:
        """The two programs may start their paths at different folders."""
        parts = path.split("/")
        whole, *tails = (self._start + "/".join(parts[n:]) for n in range(len(parts)))
        if whole in self._ids:
            candidates = [whole]
        else:
            longer = [f for f in self._by_bare_name.get(parts[-1], []) if f.endswith(f"/{path}")]
            candidates = longer or [tail for tail in tails if tail in self._ids][:1]
        image_id, file = self._only(path, candidates)
        if (other := self._paths.setdefault(file, path)) != path:
            raise BadRowError(
                f"{quoted(path)} and {quoted(other)} both lead to the image {quoted(file)}",
                "Add the images with the folders that tell them apart.",
            )
        return image_id, file

    @cached_property
    def _by_upload_name(self) -> Mapping[str, list[str]]:
        return self._by(_upload_name)


def _upload_name(file: str) -> str:
    return re.sub(r"[^-\w.]", "", bare_name(file).strip().replace(" ", "_"))
