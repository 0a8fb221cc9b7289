"""Finding, downloading and inspecting files of weights, without torch."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from huggingface_hub import constants, hf_hub_download, try_to_load_from_cache
from safetensors import SafetensorError, safe_open

from learning.features.backbones.contract import BackboneError

# The hub's client reads the variable on import, which is past. Its Xet downloader reads it later.
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
constants.HF_HUB_DISABLE_TELEMETRY = True


def cached(repository: str, file: str, revision: str | None = None) -> Path | None:
    """The file in the Hugging Face cache: of that commit, or else of the main branch.

    A project's features may have been computed with the main branch's, so it is never replaced.
    """
    for candidate in (revision, "main"):
        if isinstance(found := try_to_load_from_cache(repository, file, revision=candidate), str):
            return Path(found)
    return None


def fetch(repository: str, file: str, revision: str | None = None) -> Path:
    """The path of a file of weights, which is downloaded only if it is not in the cache."""
    with downloading(repository, file):
        return cached(repository, file, revision) or Path(
            hf_hub_download(repository, file, revision=revision)
        )


@contextmanager
def downloading(repository: str | None, file: str) -> Iterator[None]:
    """Turn a failed download into a `BackboneError` that says how to do without it."""
    try:
        yield
    except Exception as error:  # the hub, its HTTP client and timm share no narrower class
        source = f"https://huggingface.co/{repository}" if repository else "its makers"
        raise BackboneError(
            f"The backbone's weights could not be downloaded ({type(error).__name__}). "
            f"Check the connection and retrain. Or fetch {file} from {source} on another machine, "
            'and name it in Settings, under "Rounds and model", or with init --weights FILE. '
            'Or choose the backbone "sky", which needs no download.'
        ) from error


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn a missing, damaged or foreign file of weights into a `BackboneError`."""
    try:
        yield
    except (OSError, SafetensorError) as error:
        cause = error if path.is_file() else "there is no such file"
        raise BackboneError(
            f"{path} cannot be read as weights ({cause}). Name a .safetensors file."
        ) from error


def tensor_names(path: Path) -> list[str]:
    """The names of the tensors in a safetensors file. Only its header is read."""
    with reading(path), safe_open(path, framework="numpy") as file:
        return list(file.keys())
