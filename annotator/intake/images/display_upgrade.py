"""Redrawing the display copies that version 0.1.0 got wrong.

That version showed many deep images black or flat, and ignored declared colours. An import checks a
project's images once, and a row of `known_files` records that. A display copy is out of date if the
image's stored signature is not that of today's picture, so the signature is replaced last.
"""

import os
from collections.abc import Collection, Mapping
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from sqlalchemy import select, update

from annotator.base.progress import Progress
from annotator.base.text import counted
from annotator.images.decoding import BadFileError, decode, needs_conversion
from annotator.images.image_files import read_original
from annotator.intake.images import known_files
from annotator.intake.images.near_duplicates import (
    SIGNATURE_DTYPE,
    LeaderIndex,
    miniature,
    signatures,
)
from annotator.intake.images.report import FileExamples
from annotator.project import Project
from annotator.project.catalogue import first_file_name
from db.batches import batches
from db.tables import FeatureSet, Image, KnownFile
from learning.features.cache import FeatureCache
from learning.storage.atomic import atomic_write

# This row marks the check as done. No real file has its path, since those are absolute.
_UPGRADE_DONE = known_files.Fingerprint(
    path="display copies, version 2", size=0, stamp=0, sha256=""
)

_SUFFIXES = (".png", ".tif", ".heic", ".avif")
_SAME_PICTURE = (
    0.01  # distance between signatures; a linked image's was taken from a smaller picture
)
_BATCH = 256


def redraw_outdated(project: Project, progress: Progress) -> list[str]:
    """Redraw the outdated display copies, and return notes for the report.

    The caller must hold the images lock.
    """
    with project.read() as session:
        if session.get(KnownFile, _UPGRADE_DONE.path):
            return []
        ids = session.scalars(select(Image.id).where(Image.suffix.in_(_SUFFIXES))).all()
    query = select(Image.id, Image.sha256, Image.suffix, Image.signature)
    redrawn: dict[int, bytes] = {}  # the new signatures, by image id
    hashes, is_complete = set(), True
    with ThreadPoolExecutor(os.cpu_count()) as cores:
        for number, batch in enumerate(batches(ids, _BATCH)):
            progress("Checking earlier imports", number * _BATCH, len(ids))
            with project.read() as session:
                images = session.execute(query.where(Image.id.in_(batch))).all()
            work = [cores.submit(_redraw, project, *image[1:]) for image in images]
            for image, outcome in zip(images, work, strict=True):
                try:
                    if signature := outcome.result():
                        redrawn[image.id] = signature
                        hashes.add(image.sha256)
                except OSError:  # such as a lost original, which may be back next time
                    is_complete = False
    if redrawn:
        _forget_features(project, hashes)
        _find_near_duplicates(project, redrawn)
    if is_complete:
        with project.write() as session:
            known_files.remember(session, [_UPGRADE_DONE])
    return [_note(project, redrawn)] if redrawn else []


def _redraw(project: Project, sha256: str, suffix: str, stored: bytes) -> bytes | None:
    """Redraw one image if it is outdated, and return its new signature. Otherwise return None."""
    content = read_original(project, sha256, suffix)
    try:
        if not needs_conversion(content):
            return None
        decoded = decode(content)
    except BadFileError:
        return None
    [fresh] = signatures([miniature(decoded.display)])
    old = np.frombuffer(stored, SIGNATURE_DTYPE).astype(float)
    if old.shape == fresh.shape and np.linalg.norm(old - fresh) < _SAME_PICTURE:
        return None
    if (path := project.display_path(sha256)).exists():  # a linked image may have none
        with atomic_write(path) as file:
            file.write(decoded.display_copy())
    return bytes(fresh.tobytes())


def _forget_features(project: Project, hashes: set[str]) -> None:
    """Delete the cache's chunks that hold these images, and have the projection fitted again."""
    for folder in project.features_folder("").glob("*/"):
        FeatureCache(folder).forget(hashes)
    with project.write() as session:  # a set that was fitted on no images counts as outgrown
        session.execute(update(FeatureSet).values(images_then=0))


def _find_near_duplicates(project: Project, redrawn: Mapping[int, bytes]) -> None:
    """Assign the redrawn images and their followers to sets again: blank ones all looked alike."""
    vectors = dict(redrawn)
    for ids in batches(redrawn):
        followers = select(Image.id, Image.signature).where(Image.near_duplicate_of.in_(ids))
        with project.write_batch() as session:
            for image_id, signature in session.execute(followers):
                vectors.setdefault(image_id, signature)
            # Without a signature an image leads no set, and is redrawn if this is cut short.
            session.execute(update(Image).where(Image.id.in_(ids)).values(signature=b""))
    with project.read() as session:
        leaders = LeaderIndex.load(session)
    for ids in batches(sorted(vectors), _BATCH):
        assigned = leaders.assign(
            ids, np.stack([np.frombuffer(vectors[it], SIGNATURE_DTYPE) for it in ids])
        )
        rows = [
            {"id": image_id, "signature": vectors[image_id], "near_duplicate_of": leader}
            for image_id, leader in zip(ids, assigned, strict=True)
        ]
        with project.write_batch() as session:
            session.execute(update(Image), rows)


def _note(project: Project, redrawn: Collection[int]) -> str:
    rated = FileExamples()
    with project.read() as session:
        for ids in batches(redrawn):
            query = select(first_file_name()).select_from(Image).where(Image.id.in_(ids))
            for file in session.scalars(query.where(Image.ratings_given > 0)):
                rated.add(file)
    note = (
        f"Redrew {counted(len(redrawn), 'image')} that an earlier version showed blank or in the "
        "wrong colours. Retrain, so that the model learns from the new pictures."
    )
    if rated.count:
        note += (
            f" {rated.count:,} of them {'was' if rated.count == 1 else 'were'} rated before: "
            f"{rated}. Check those ratings in the Gallery."
        )
    return note
