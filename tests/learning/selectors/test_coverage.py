import numpy as np
import pytest

from learning.selectors.coverage import coverage, greedy_cover, priority_sample, similarity


def literal_greedy(similarities, weights, covered, count):
    picks = []
    for _ in range(count):
        gains = {
            row: sum(w * max(0, k - c) for w, k, c in zip(weights, ks, covered, strict=True))
            for row, ks in enumerate(similarities)
            if row not in picks
        }
        picks.append(max(gains, key=gains.get))
        covered = np.maximum(covered, similarities[picks[-1]])
    return picks


@pytest.mark.parametrize("seed", range(5))
def test_lazy_greedy_picks_what_literal_greedy_picks(seed):
    rng = np.random.default_rng(seed)
    vectors = rng.standard_normal((45, 4))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    similarities = similarity(vectors[5:], vectors[5:])
    weights = rng.random(40) * (rng.random(40) < 0.7)
    problem = (similarities, weights, coverage(vectors[5:], by=vectors[:5]), 40)
    assert greedy_cover(*problem) == literal_greedy(*problem)


def test_coverage_is_the_similarity_to_the_nearest_across_blocks(make_clusters):
    vectors, _ = make_clusters((1200, 1200), spread=0.3)
    asked, by = vectors[::100], vectors[1::2]
    expected = [np.exp(6 * ((by @ x).max() - 1)) for x in asked]
    np.testing.assert_allclose(coverage(asked, by), expected, rtol=1e-5)
    assert not coverage(asked, by[:0]).any()


def test_a_priority_sample_weighs_each_image_fairly_on_average(rng):
    weights = np.geomspace(0.2, 5, 12)
    totals = np.zeros(12)
    for _ in range(5000):
        order, adjusted = priority_sample(weights, 6, rng)
        totals[order[:6]] += adjusted
    np.testing.assert_allclose(totals / 5000, weights, rtol=0.15)
