import random
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from annotator.crowd.queue.holdout_draw import draw_splits, sample_size
from annotator.project.settings import Settings

SETTINGS = Settings(hold_out_limit=40)


def imported(imports, seed, settings=SETTINGS):
    """Yields the groups and splits after each import, which is a list of its images' groups."""
    groups, splits, rng = {}, {}, random.Random(seed)
    for names in imports:
        groups |= dict(enumerate(names, len(groups)))
        splits = draw_splits(groups, splits, settings, rng)
        yield groups, splits


@given(
    st.lists(st.lists(st.tuples(st.integers(0, 30), st.integers(1, 60)), min_size=1), max_size=5),
    st.sampled_from([0, 0.15, 0.5]),
)
def test_whatever_is_imported_groups_stay_whole_half_stay_and_the_sample_keeps_its_size(
    imports, share
):
    settings, before = SETTINGS.changed(hold_out_share=share), {}
    imports = [[group for group, size in each for _ in range(size)] for each in imports]
    for groups, splits in imported(imports, 0, settings):
        sides = {(groups[image_id], split == "train") for image_id, split in splits.items()}
        counts = Counter(splits.values())
        assert len(sides) == len(set(groups.values()))
        assert 2 * counts["train"] >= len(groups)
        assert counts["test"] == min(
            sample_size(len(groups), settings), len(groups) - counts["train"]
        )
        assert all(
            splits[image_id] == "train" for image_id, split in before.items() if split == "train"
        )
        assert draw_splits(groups, splits, settings, random.Random(1)) == splits
        before = splits


@pytest.mark.parametrize(
    "imports",
    [
        [range(start, start + 150) for start in range(0, 900, 150)],
        [range(300), *(range(start, start + 10) for start in range(300, 900, 10))],
        [[image_id // 15 for image_id in range(300)], *([day] * 15 for day in range(20, 60))],
        [[image_id % 30 for image_id in range(150)]] * 6,
        [
            [image_id // 30 for image_id in range(300)],
            *([camera] * 100 for camera in range(10, 16)),
        ],
        [[image_id // 30 for image_id in range(300)], *([camera] * 60 for camera in range(10))],
    ],
    ids=[
        "six alike",
        "many small ones",
        "a day at a time",
        "the same cameras",
        "large new cameras",
        "camera by camera",
    ],
)
def test_every_third_of_what_was_imported_has_a_third_of_the_sample_on_average(imports):
    thirds = Counter()
    for seed in range(30):
        *_, (_, splits) = imported(imports, seed)
        thirds.update(image_id // 300 for image_id, split in splits.items() if split == "test")
    assert thirds.total() == 30 * 40
    assert [thirds[third] / 1200 for third in range(3)] == pytest.approx([1 / 3] * 3, abs=0.09)
