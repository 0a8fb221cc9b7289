"""Recognising the project's own output in a table of labels, so that it never feeds back."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from contextlib import suppress

from sqlalchemy import select
from sqlalchemy.orm import Session

from annotator.crowd import rules
from annotator.crowd.history import AttributeHistory, History, Imported
from annotator.exports.predictions import WrittenPredictions
from annotator.project import Project
from annotator.trained import DamagedModelError, Predictions
from db.tables import ImportedLabel, TrainedModel

Labels = Mapping[int, Imported]  # by attribute id
EverImported = set[tuple[int, bool | None, int | None]]  # attribute id, label, millionths


def model_behind(project: Project, sample: Mapping[int, Labels]) -> WrittenPredictions | None:
    """The model, new or old, that predicted the most of these rows, which go by image id."""
    with project.read() as session:
        models = session.scalars(select(TrainedModel).order_by(TrainedModel.id.desc())).all()
    best, most = None, 0
    for model in models:
        with suppress(DamagedModelError):  # its export is then refused by the look of its values
            written = WrittenPredictions(Predictions.load(project, model))
            matches = sum(is_prediction(written, *row) for row in sample.items())
            if matches > most:
                best, most = written, matches
        if most == len(sample):
            break
    return best


def is_prediction(written: WrittenPredictions, image_id: int, labels: Labels) -> bool:
    given = {key: label.millionths for key, label in labels.items()}
    return bool(given) and given.items() <= written.millionths(image_id).items()


def repeats_the_model(label: Imported | None, past: AttributeHistory) -> bool:
    """Whether an audit let the model give this very label. Its strength may have been rounded."""
    if label is None or past.model is None:
        return False
    return label.label == rules.is_label([past.model])


def ever_imported(session: Session, image_ids: Collection[int]) -> Mapping[int, EverImported]:
    """Every label that each image was given, those since replaced included."""
    labels: defaultdict[int, EverImported] = defaultdict(set)
    rows = select(ImportedLabel).where(ImportedLabel.image_id.in_(list(image_ids)))
    for row in session.scalars(rows):
        labels[row.image_id].add((row.attribute_id, row.label, row.millionths))
    return labels


def is_on_record(
    labels: Labels, raters: float | None, history: History, imported: EverImported
) -> bool:
    """Whether an image's record could have given this row of a dataset export, now or earlier.

    The record only grows, so a stale row is still accounted for: each attribute was decided,
    or has as many raters as the row claims, or was once imported with that very value.
    """
    return all(
        history.attributes[key].decision is not None
        or 0 < (raters or 0) <= len(history.attributes[key].rated_by)
        or (key, *label) in imported
        for key, label in labels.items()
    )
