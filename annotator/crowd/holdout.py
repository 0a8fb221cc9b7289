"""The hold-out: whole groups that no model is trained on, and the test sample among them."""

import math
import random
from collections import defaultdict
from collections.abc import Iterable, Sequence
from fractions import Fraction

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from annotator.crowd.groups import Group, load_groups
from annotator.settings import Settings, load_settings
from db.batches import batches
from db.tables import Consensus, Image
from db.vocabulary import ImageState, Split

MIN_GROUPS = 5


def sample_size(images: int, settings: Settings) -> int:
    share = Fraction(str(settings.hold_out_share))  # as floats, 7% of 100 rounds up to 8
    return min(math.ceil(share * images), settings.hold_out_limit)


def has_undrawn(session: Session) -> bool:
    return session.scalar(select(Image.id).where(~Image.drawn).limit(1)) is not None


def draw(session: Session) -> None:
    """Give the images that came since the last draw their split."""
    settings, groups = load_settings(session), load_groups(session)
    rows = session.execute(
        select(Image.id, Image.split, Image.drawn, Image.state).order_by(Image.shuffle)
    ).all()
    held = {groups[row.id] for row in rows if row.split is not Split.TRAIN}
    taken = {groups[row.id] for row in rows if row.drawn}
    new = [row.id for row in rows if not row.drawn]

    untaken: defaultdict[Group, list[int]] = defaultdict(list)
    for image_id in new:
        if groups[image_id] not in taken:
            untaken[groups[image_id]].append(image_id)
    newly_held = [image_id for image_id in new if groups[image_id] in held]

    rng = random.Random(f"hold-out {settings.seed} {len(rows)}")
    if size := sample_size(len(rows), settings):
        quota = size * len(new) / len(rows)
        # A handful of images cannot spare five groups and still have some to train on.
        least = min(MIN_GROUPS, len(set(groups.values())) // 2) - len(held)
        newly_held += _choose(
            list(untaken.values()), quota - len(newly_held), least, first=not held, rng=rng
        )
        test = rng.sample(newly_held, min(len(newly_held), math.ceil(quota)))
    else:
        test = []

    # Groups can be given later. Images that nobody has touched then follow their group.
    known = set(session.scalars(select(Consensus.image_id).distinct()))
    followers = [
        row.id
        for row in rows
        if groups[row.id] in held
        and (row.split, row.state) == (Split.TRAIN, ImageState.POOL)
        and row.id not in known
    ]
    _assign(session, newly_held + followers, Split.RESERVE)
    _assign(session, test, Split.TEST)
    session.execute(update(Image).where(~Image.drawn).values(drawn=True))


def scorable(session: Session, trained_on: Iterable[int]) -> set[int]:
    """The test images that share no group with an image that the model was trained on."""
    groups = load_groups(session)
    seen = {groups[image_id] for image_id in trained_on}
    test = session.scalars(select(Image.id).where(Image.split == Split.TEST))
    return {image_id for image_id in test if groups[image_id] not in seen}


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


def _assign(session: Session, image_ids: Sequence[int], split: Split) -> None:
    for batch in batches(image_ids):
        session.execute(update(Image).where(Image.id.in_(batch)).values(split=split))
