"""The text vectors of the attributes' names, for the name prior."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from learning.features.backbones import weight_files
from learning.features.backbones.spec import BackboneSpec
from learning.storage import array_files

TEMPLATES = ("a photo of {}", "a {} scene", "a photo showing {}", "{}")
ANY_PHOTO = "a photo"

Vectors = dict[str, NDArray[np.float32]]  # by the digest of a text


def texts_for(name: str, prompt: str | None = None) -> list[str]:
    """The texts that describe an attribute: its own prompt, or else its name in a few phrases."""
    return [prompt] if prompt else [text.format(name.replace("_", " ")) for text in TEMPLATES]


def name_vectors(
    choice: BackboneSpec, attributes: Sequence[Sequence[str]], store: Path | None = None
) -> NDArray[np.float32] | None:
    """The (A + 1, Q) unit vectors of each attribute's texts, averaged, and then of "a photo".

    None if the backbone has no text tower. The tower is loaded only for texts that are not yet in
    `store`, a file that belongs to these weights.
    """
    rows = [*attributes, [ANY_PHOTO]]
    known = _stored(store) if store else {}
    if new := sorted({text for texts in rows for text in texts if _sha256(text) not in known}):
        if (vectors := _encode(choice, new)) is None:
            return None
        known |= dict(zip(map(_sha256, new), vectors, strict=True))
        if store:
            array_files.save(store, known)
    means = np.stack([np.mean([known[_sha256(text)] for text in texts], axis=0) for texts in rows])
    return np.asarray(means / np.linalg.norm(means, axis=1, keepdims=True), np.float32)


def _encode(choice: BackboneSpec, texts: Sequence[str]) -> NDArray[np.float32] | None:
    """Run the backbone's text tower, if it has one. Only the towers need open_clip."""
    if siglip := choice.preset.siglip:
        from learning.features import siglip_text_tower

        return siglip_text_tower.encode(weight_files.fetch_siglip(siglip), texts)
    if weights := _file_with_tower(choice):
        from learning.features import text_tower

        return text_tower.encode(weights, texts)
    return None


def _file_with_tower(choice: BackboneSpec) -> Path | None:
    from learning.features.backbones.networks import clip_file

    weights = clip_file(choice.name, choice.weights)
    return weights if weights and "text_projection" in weight_files.tensor_names(weights) else None


def _stored(store: Path) -> Vectors:
    try:
        return array_files.load(store)
    except array_files.DamagedFileError:
        return {}


def _sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
