"""Finding the image behind an address in Label Studio: an upload, a local file or a URL."""

import re
from collections.abc import Mapping
from functools import cached_property
from posixpath import basename
from urllib.parse import unquote

from annotator.intake.names import file_name
from annotator.intake.tables.file_index import FileIndex
from annotator.intake.tables.messages import BadRowError, quoted
from annotator.project import Project

_LOCAL_FILE = re.compile(r".*/data/local-files/?\?d=([^&]*).*")
_WEB = re.compile(r"(?:https?://([^/]*)|(?=/data/upload/))([^?#]*)(\?[^#]*)?.*", re.IGNORECASE)
# The query of a signed URL grants access for a while, and does not choose the image.
_SIGNED = re.compile(r"(signature|sig|token)=", re.IGNORECASE)
_UPLOAD = re.compile(r"(?:.*/)?upload/\d+/[0-9a-f]{8}-([^/]+)")


class AddressIndex(FileIndex):
    """A `FileIndex` for addresses. Two different addresses may not lead to one image name."""

    def __init__(self, project: Project, prefix: str) -> None:
        super().__init__(project, prefix)
        self._found: dict[str, tuple[int, str]] = {}  # by the address's identity
        self._identities: dict[str, str] = {}  # by stored name

    def find(self, cell: str) -> tuple[int, str]:
        path, identity = _path_and_identity(cell)
        if identity not in self._found:
            upload = _UPLOAD.fullmatch(path)
            image_id, file = (
                self._find_upload(path, upload[1]) if upload else self._find_by_path(path)
            )
            if (other := self._identities.setdefault(file, identity)) != identity:
                raise BadRowError(
                    f"{quoted(identity)} and {quoted(other)} both lead to the image {quoted(file)}",
                    "If they are different images, add them under the folders or names that tell "
                    "them apart. If they are one image, give both tasks the same address.",
                )
            self._found[identity] = image_id, file
        return self._found[identity]

    def _find_upload(self, path: str, name: str) -> tuple[int, str]:
        """Match an upload, which has lost its folder and some characters, and gained a prefix."""
        exact = self._by_basename.get(basename(path))
        return self._single_match(name, exact or self._by_upload_name.get(name, []))

    def _find_by_path(self, path: str) -> tuple[int, str]:
        """Match a path by its end, since the two programs may start it at different folders."""
        parts = path.split("/")
        whole, *tails = (self._prefix + "/".join(parts[n:]) for n in range(len(parts)))
        if whole in self._ids:
            candidates = [whole]
        else:
            longer = [f for f in self._by_basename.get(parts[-1], []) if f.endswith(f"/{path}")]
            candidates = longer or [tail for tail in tails if tail in self._ids][:1]
        return self._single_match(path, candidates)

    @cached_property
    def _by_upload_name(self) -> Mapping[str, list[str]]:
        return self._index_by(_upload_name)


def _path_and_identity(address: str) -> tuple[str, str]:
    """The path in an address, and the parts that tell it from another file's address."""
    if local := _LOCAL_FILE.fullmatch(address):
        path = file_name(unquote(local[1]))
    elif web := _WEB.fullmatch(address):
        host, encoded, query = web.groups("")
        path = file_name(unquote(encoded))
        if not _UPLOAD.fullmatch(path):
            host = host.rpartition("@")[2].casefold()
            return path, f"{host}/{path}{'' if _SIGNED.search(query) else query}"
    else:
        path = file_name(address)
    return path, path


def _upload_name(file: str) -> str:
    return re.sub(r"[^-\w.]", "", basename(file).strip().replace(" ", "_"))
