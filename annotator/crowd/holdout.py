"""The hold-out: whole groups that no model is trained on, and the test sample among them."""

import math
import random
from collections import defaultdict
from collections.abc import Iterable
from fractions import Fraction

from sqlalchemy import exists, select, update
from sqlalchemy.orm import Session

from annotator.crowd import state
from annotator.crowd.groups import Group, load_groups
from annotator.project import Project
from annotator.settings import Settings, load_settings
from db.batches import batches
from db.tables import Consensus, Image, TrainedModel
from db.vocabulary import Source, Split

MIN_GROUPS = 5


def sample_size(images: int, settings: Settings) -> int:
    share = Fraction(str(settings.hold_out_share))  # as floats, 7% of 100 rounds up to 8
    return min(math.ceil(share * images), settings.hold_out_limit)


def has_undrawn(session: Session) -> bool:
    return session.scalars(select(exists().where(~Image.drawn))).one()


def bring_up_to_date(project: Project) -> None:
    """`draw`, without making raters wait when there turns out to be nothing to draw."""
    with project.read() as session:
        needed = has_undrawn(session) or bool(_new_splits(session))
    if needed:
        with project.write() as session:
            draw(session)


def draw(session: Session) -> None:
    """Give a split to new images, and to those whose group has changed since they got theirs."""
    splits = _new_splits(session)
    for split in Split:
        for batch in batches(key for key, value in splits.items() if value is split):
            crosses = Image.split != split if split is Split.TEST else Image.split == Split.TEST
            crossing = session.scalars(select(Image.id).where(Image.id.in_(batch), crosses)).all()
            assign = update(Image).where(Image.id.in_(batch)).values(split=split, drawn=True)
            session.execute(assign.execution_options(synchronize_session=False))
            if crossing:  # a test image has no labels of the model's
                state.refresh(session, crossing)


def scorable(session: Session, trained_on: Iterable[int]) -> set[int]:
    """The test images that share no group with an image that the model was trained on."""
    groups = load_groups(session)
    seen = {groups[image_id] for image_id in trained_on}
    test = session.scalars(select(Image.id).where(Image.split == Split.TEST))
    return {image_id for image_id in test if groups[image_id] not in seen}


def _new_splits(session: Session) -> dict[int, Split]:
    settings, groups = load_settings(session), load_groups(session)
    rows = session.execute(select(Image.id, Image.split, Image.drawn).order_by(Image.shuffle)).all()
    splits = {row.id: row.split for row in rows if row.drawn}
    for image_id in _to_draw_again(session, splits, groups):
        del splits[image_id]
    new = [row.id for row in rows if row.id not in splits]
    size = sample_size(len(rows), settings)
    if not new or not size:
        return dict.fromkeys(new, Split.TRAIN)

    trained = {groups[key] for key, split in splits.items() if split is Split.TRAIN}
    held = {groups[key] for key in splits} - trained
    newly_held = [image_id for image_id in new if groups[image_id] in held]
    undecided: defaultdict[Group, list[int]] = defaultdict(list)
    for image_id in new:
        if groups[image_id] not in trained and groups[image_id] not in held:
            undecided[groups[image_id]].append(image_id)

    rng = random.Random(f"hold-out {settings.seed} {len(rows)}")
    quota = size * len(new) / len(rows) if held else size
    # A handful of images cannot spare five groups and still have some to train on.
    least = min(MIN_GROUPS, len(set(groups.values())) // 2) - len(held)
    newly_held += _choose(
        list(undecided.values()), quota - len(newly_held), least, first=not held, rng=rng
    )
    test = rng.sample(newly_held, min(len(newly_held), math.ceil(quota)))
    return (
        dict.fromkeys(new, Split.TRAIN)
        | dict.fromkeys(newly_held, Split.RESERVE)
        | dict.fromkeys(test, Split.TEST)
    )


def _to_draw_again(
    session: Session, splits: dict[int, Split], groups: dict[int, Group]
) -> set[int]:
    """The images of groups that lie on both sides, since they were given after a draw.

    Once there is a model, rated images keep their split: it may have learnt from them.
    """
    trained = {groups[key] for key, split in splits.items() if split is Split.TRAIN}
    astray = {
        key for key, split in splits.items() if split is not Split.TRAIN and groups[key] in trained
    }
    fixed: set[int] = set()
    if astray and session.scalars(select(exists().select_from(TrainedModel))).one():
        known = (Consensus.raters > 0) | (Consensus.source != Source.MODEL)
        fixed = set(session.scalars(select(Consensus.image_id).where(known).distinct()))
    torn = {groups[key] for key in astray - fixed}
    return {key for key in splits if groups[key] in torn} - fixed


def _choose(
    groups: list[list[int]], quota: float, least: int, *, first: bool, rng: random.Random
) -> list[int]:
    """The images of at least `least` random groups, and of enough of them to meet `quota`.

    The first draw meets its quota in full, but leaves a group to train on. A later one takes its
    last group by chance, so that many small imports add what one large import would.
    """
    rng.shuffle(groups)
    chosen: list[int] = []
    for count, group in enumerate(groups[:-1] if first else groups):
        missing = quota - len(chosen)
        if count >= least and missing <= (0 if first else rng.random() * len(group)):
            break
        chosen += group
    return chosen
