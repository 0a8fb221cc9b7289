"""The `dataset` export: one row per name of a finished image."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter

from sqlalchemy import Float, case, cast, func, select
from sqlalchemy.orm import Session

from annotator.attributes import load_attributes
from annotator.crowd import rules
from annotator.exports.sheet import ROWS_AT_ONCE, ExportReport, Sheet, short
from annotator.project import Project
from annotator.spreadsheet import escape_file, escape_text
from annotator.text import counted
from db.tables import Consensus, Image, ImageName, ReferenceStrength
from db.vocabulary import ImageState, Source

_DISTRUST = {source: rank for rank, source in enumerate(Source)}
_FINISHED = Image.state == ImageState.FINISHED

# Gold is there to catch careless raters, so their mean must not stand in for the admin's strength.
_OF_THE_CELL = (ReferenceStrength.image_id == Consensus.image_id) & (
    ReferenceStrength.attribute_id == Consensus.attribute_id
)
_STRENGTH = func.coalesce(
    cast(ReferenceStrength.millionths, Float) / rules.FULL, Consensus.strength
)
_VARIANCE = case((ReferenceStrength.millionths.is_(None), Consensus.variance))


def sheet(project: Project, session: Session) -> Sheet:
    attributes = load_attributes(session)
    per_attribute = [
        escape_text(attribute.name + suffix)
        for attribute in attributes
        for suffix in ("", "_strength", "_variance")
    ]
    header = ["file", *per_attribute, "other", "raters", "source", "split", "group"]
    return Sheet(header, _rows(session, [a.id for a in attributes]), _report(session))


def _rows(session: Session, attribute_ids: list[int]) -> Iterator[list[str | int | None]]:
    query = (
        select(ImageName.file, Image.split, Image.group)
        .add_columns(Consensus.attribute_id, Consensus.label, _STRENGTH, _VARIANCE)
        .add_columns(Consensus.raters, Consensus.source)
        .select_from(ImageName)
        .join(Image)
        .join(Consensus)
        .outerjoin(ReferenceStrength, _OF_THE_CELL)
        .where(_FINISHED)
        .order_by(ImageName.file, Consensus.attribute_id)
        .execution_options(yield_per=ROWS_AT_ONCE)
    )
    for (file, split, group), verdicts in groupby(session.execute(query), itemgetter(0, 1, 2)):
        *_, keys, labels, strengths, variances, raters, sources = zip(*verdicts, strict=True)
        known = {
            key: (int(label), short(strength), short(variance))
            for key, label, strength, variance in zip(
                keys, labels, strengths, variances, strict=True
            )
        }
        # An image that was finished before an attribute was added has nothing for it.
        other = 0 if any(labels) else 1 if len(known) == len(attribute_ids) else None
        yield [
            escape_file(file),
            *(cell for key in attribute_ids for cell in known.get(key, (None, None, None))),
            other,
            min((count for count in raters if count), default=None),
            max(sources, key=_DISTRUST.__getitem__),
            split,
            group and escape_text(group),
        ]


def _report(session: Session) -> ExportReport:
    rows = session.scalars(select(func.count(ImageName.file)).join(Image).where(_FINISHED)).one()
    by_state = session.execute(select(Image.state, func.count()).group_by(Image.state))
    images = Counter(dict(by_state.all()))
    unfinished = images[ImageState.POOL] + images[ImageState.OPEN]
    return ExportReport(
        rows,
        f"The dataset has {counted(rows, 'row')}, for "
        f"{counted(images[ImageState.FINISHED], 'finished image')}. "
        f"Left out: {unfinished:,} unfinished, {images[ImageState.DISPUTED]:,} disputed and "
        f"{images[ImageState.UNUSABLE]:,} unusable.",
    )
