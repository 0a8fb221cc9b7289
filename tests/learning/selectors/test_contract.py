"""What every selector in the registry has to do."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from learning.selectors.registry import SELECTORS

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.fixture(params=SELECTORS)
def selector(request):
    return SELECTORS[request.param]


@pytest.fixture
def pool(make_pool, make_clusters, rng):
    vectors, _ = make_clusters((40, 30, 30), spread=0.2)
    return make_pool(vectors, rng.random((100, 3)), rng.random((20, 3)), open_images=[50, 99])


def assert_valid(picks, pool, count):
    assert picks.dtype.kind == "i"
    assert len(picks) == len(set(picks)) == min(count, len(pool.candidates))
    assert set(picks) <= set(pool.candidates)


@pytest.mark.parametrize("count", [0, 1, 30, 78, 150])
def test_picks_are_distinct_candidates_and_as_many_as_can_be(selector, pool, rng, count):
    assert_valid(selector.select(pool, count, rng), pool, count)


@pytest.mark.parametrize("candidates", [[], [60]])
def test_the_pool_may_run_dry(selector, pool, rng, candidates):
    pool = replace(pool, candidates=candidates)
    assert_valid(selector.select(pool, 5, rng), pool, 5)


def test_with_one_seed_a_short_list_is_the_start_of_a_long_one(selector, pool):
    short, long = (selector.select(pool, n, np.random.default_rng(1)) for n in (10, 40))
    assert short.tolist() == long[:10].tolist()


@pytest.mark.parametrize(
    ("strengths", "weights"),
    [([], 1), ([1, 0], 1), ([0, 0] * 3, 1), ([1, 1] * 3, 1), ([np.nan] * 2, 0), ([1, 0], [1, 0])],
    ids=["none rated", "one rated", "no label", "every label", "all unknown", "one unknown"],
)
def test_any_start_will_do(selector, make_pool, make_clusters, rng, strengths, weights):
    pool = make_pool(make_clusters((15, 15))[0], rng.random((30, 2)), strengths, weights=weights)
    assert_valid(selector.select(pool, 10, rng), pool, 10)


@pytest.mark.parametrize("probability", [0.0, 0.5, 1.0])
def test_identical_images_are_still_distinct_picks(selector, make_pool, rng, probability):
    pool = make_pool(np.ones((30, 1), np.float32), np.full((30, 1), probability), [1, 0])
    assert_valid(selector.select(pool, 10, rng), pool, 10)


def test_a_pool_of_100_000_needs_no_square_matrix(selector, make_pool, make_clusters, rng):
    vectors, _ = make_clusters([10_000] * 10, width=16, spread=0.2)
    pool = make_pool(vectors, rng.random((100_000, 2)), rng.random((50, 2)))
    tracemalloc.start()
    try:
        picks = selector.select(pool, 50, rng)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert_valid(picks, pool, 50)
    assert peak < 300e6


def test_a_pool_whose_parts_do_not_match_is_refused(pool):
    with pytest.raises(ValueError, match="a row per rated image"):
        replace(pool, rated=[0])
    with pytest.raises(ValueError, match="both a vector and"):
        replace(pool, vectors=pool.vectors[:5])
