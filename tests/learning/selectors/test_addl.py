from dataclasses import replace

import numpy as np
import pytest

from learning.selectors.addl import Addl, priority_sample


def test_a_batch_visits_every_cluster_before_it_repeats_one(make_pool, make_clusters, rng):
    vectors, cluster = make_clusters((40, 20, 10, 5))
    picks = Addl().select(make_pool(vectors, np.full((75, 1), 0.5), []), 4, rng)
    assert cluster[picks].tolist() == [0, 1, 2, 3]


def test_what_is_open_already_is_not_picked_again_in_another_guise(make_pool, make_clusters, rng):
    vectors, cluster = make_clusters((40, 20))
    pool = make_pool(vectors, np.full((60, 1), 0.5), [], open_images=[0])
    assert cluster[Addl().select(pool, 1, rng)] == 1


@pytest.mark.parametrize("sample_size", [3000, 20])
def test_doubt_outweighs_numbers_even_beside_an_attribute_nobody_rated(
    make_pool, make_clusters, rng, sample_size
):
    vectors, cluster = make_clusters((2, 200, 10))
    probabilities = np.column_stack([np.where(cluster == 2, 0.45, 0.01), np.full(212, 0.5)])
    pool = make_pool(vectors, probabilities, [[1, 0], [0, 0]], weights=[1, 0])
    assert cluster[Addl(sample_size=sample_size).select(pool, 1, rng)] == 2


def test_dpl_decides_between_images_that_the_model_doubts_equally(make_pool, make_clusters, rng):
    vectors, cluster = make_clusters((10, 10, 22, 20))
    # The third cluster is the largest, but it is like the rated positives. The fourth is
    # like nothing rated. With nothing covered, only DPL can tell them apart.
    vectors[cluster == 2] = make_clusters((22,))[0]
    pool = make_pool(vectors, np.full((62, 1), 0.5), [1] * 10 + [0] * 10)
    pool = replace(pool, covered=[])
    assert cluster[Addl(dpl_share=0).select(pool, 1, rng)] == 2
    assert cluster[Addl().select(pool, 1, rng)] == 3


def test_a_list_longer_than_the_sample_is_filled_from_the_rest(make_pool, make_clusters, rng):
    pool = make_pool(make_clusters((15, 15))[0], rng.random((30, 1)), [1, 0])
    assert sorted(Addl(sample_size=5).select(pool, 100, rng)) == list(range(2, 30))


def test_a_priority_sample_weighs_each_image_fairly_on_average(rng):
    weights = np.geomspace(0.2, 5, 12)
    totals = np.zeros(12)
    for _ in range(5000):
        order, adjusted = priority_sample(weights, 6, rng)
        totals[order[:6]] += adjusted
    np.testing.assert_allclose(totals / 5000, weights, rtol=0.15)
