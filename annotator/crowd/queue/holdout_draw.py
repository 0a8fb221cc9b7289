"""Drawing the hold-out, as a pure function of the images' groups and their earlier splits.

It is a sample in two stages. The *tested* groups are a uniform sample of all groups, and the test
images are a uniform sample of theirs. Both are kept as reservoir samples: what is new takes places
in proportion to its number, and what loses its place becomes `reserve`.
"""

import math
import random
from collections import defaultdict
from collections.abc import Mapping
from fractions import Fraction
from itertools import chain
from typing import TypeVar

from annotator.crowd.queue.groups import Group
from annotator.project.settings import Settings
from db.vocabulary import Split

MIN_GROUPS = 5

T = TypeVar("T")
Groups = list[list[int]]  # the ids of each group's images


def sample_size(images: int, settings: Settings) -> int:
    """The size of the test sample that the settings ask for, among so many images."""
    return math.ceil(_test_share(images, settings) * images)


def draw_splits(
    groups: Mapping[int, Group],
    earlier: Mapping[int, Split],
    settings: Settings,
    rng: random.Random,
    audited_up_to: int = -1,
) -> dict[int, Split]:
    """Draw a split for every image in `groups`. No group may lie on both sides in `earlier`.

    No `reserve` image with an id up to `audited_up_to` is made a test image, which would take the
    model's labels from it.
    """
    members: defaultdict[Group, list[int]] = defaultdict(list)
    for image_id, group in groups.items():
        members[group].append(image_id)
    by_splits: defaultdict[Split | None, Groups] = defaultdict(list)
    for images in members.values():
        old_splits = {earlier.get(image_id) for image_id in images}
        by_splits[
            next((split for split in (Split.TEST, *Split) if split in old_splits), None)
        ].append(images)
    tested, spare, fresh = by_splits[Split.TEST], by_splits[Split.RESERVE], by_splits[None]
    size, half = sample_size(len(groups), settings), len(groups) // 2

    old_groups = len(members) - len(fresh)
    old_share = _group_share(old_groups, len(earlier), settings)
    old_places = math.ceil(old_share * old_groups)
    rng.shuffle(spare)  # a small group can be tested and yet have no image in the sample
    short = max(0, old_places - len(tested))
    tested, spare = _within(sorted(tested + spare[:short], key=len), half), spare[short:]
    if fresh and size:
        new_share = _group_share(len(members), len(groups), settings)
        wanted = math.ceil(new_share * len(members))
        count = _places_for_new(old_share, new_share, old_places, wanted, rng)
        count = max(count, min(MIN_GROUPS, wanted) - len(tested))
        staying = _sample_up_to(tested, max(0, wanted - count), rng)
        lacking = min(
            size - _count_images(tested + spare), 2 * size * _count_images(fresh) // len(groups)
        )
        entering = _choose_new_groups(
            fresh, count, lacking, half - _count_images(staying), len(members) // 2, rng
        )
        kept = {images[0] for images in staying}
        leaving = [images for images in tested if images[0] not in kept]
        back = _within(
            leaving[: max(0, count - len(entering))], half - _count_images(staying + entering)
        )
        tested, spare = staying + entering + back, leaving[len(back) :] + spare
    spare = _within(sorted(spare, key=len), half - _count_images(tested))

    def testable(some: Groups) -> list[int]:
        return [
            image_id
            for image_id in chain(*some)
            if image_id > audited_up_to or earlier.get(image_id) is not Split.RESERVE
        ]

    test = _test_sample(testable(tested), testable(spare), earlier, size, rng)
    return (
        dict.fromkeys(groups, Split.TRAIN)
        | dict.fromkeys(chain(*tested, *spare), Split.RESERVE)
        | dict.fromkeys(test, Split.TEST)
    )


def _test_share(images: int, settings: Settings) -> Fraction:
    share = Fraction(str(settings.hold_out_share))  # as floats, 7% of 100 rounds up to 8
    return min(share, Fraction(settings.hold_out_limit, max(1, images)))


def _group_share(groups: int, images: int, settings: Settings) -> Fraction:
    """The share of groups to test: enough for the sample and `MIN_GROUPS`, or half if few."""
    least = Fraction(min(MIN_GROUPS, groups // 2), max(1, groups))
    return max(least, _test_share(images, settings))


def _places_for_new(
    old_share: Fraction, new_share: Fraction, old_places: int, wanted: int, rng: random.Random
) -> int:
    """How many new groups to test: the added places, and those that old groups give up."""
    owed = _round_at_random(old_places * (1 - new_share / old_share), rng) if old_places else 0
    return max(0, wanted - old_places + owed)


def _choose_new_groups(
    fresh: Groups, count: int, images: int, room: int, most: int, rng: random.Random
) -> Groups:
    """Pick `count` random groups, and more until they hold `images`.

    It picks `most` groups at most, and only those that fit in `room` images.
    """
    chosen: Groups = []
    for group in rng.sample(fresh, len(fresh)):
        if len(chosen) >= most or (len(chosen) >= count and images <= 0):
            break
        if len(group) <= room:
            chosen.append(group)
            room, images = room - len(group), images - len(group)
    return chosen


def _test_sample(
    pool: list[int], spare: list[int], earlier: Mapping[int, Split], size: int, rng: random.Random
) -> list[int]:
    """Draw the test images. New ones get their share, and then earlier test images stay."""
    new = [image_id for image_id in pool if image_id not in earlier]
    test = _sample_up_to(
        new, _round_at_random(Fraction(size * len(new), max(1, len(pool))), rng), rng
    )
    for images in (pool, spare):
        for split in (Split.TEST, Split.RESERVE, None):
            taken = set(test)
            others = [
                image_id
                for image_id in images
                if earlier.get(image_id) is split and image_id not in taken
            ]
            test += _sample_up_to(others, size - len(test), rng)
    return test


def _within(groups: Groups, room: int) -> Groups:
    """The longest prefix of the groups with `room` images at most. The rest go to training."""
    kept, total = list(groups), _count_images(groups)
    while total > room:
        total -= len(kept.pop())
    return kept


def _count_images(groups: Groups) -> int:
    return sum(map(len, groups))


def _sample_up_to(items: list[T], count: int, rng: random.Random) -> list[T]:
    return rng.sample(items, min(count, len(items)))


def _round_at_random(amount: Fraction, rng: random.Random) -> int:
    """Round up or down at random, so that the result is unbiased."""
    return math.floor(amount + Fraction(rng.random()))
