import numpy as np
import pytest
from scipy.spatial import KDTree

from learning.insights.layout import lay_out, place
from learning.models.embedding import unit

CLUSTERS = 12


def clustered(count, seed):
    """Clusters on axes of their own, which no flat projection keeps apart."""
    cluster = np.arange(count) % CLUSTERS
    noise = np.random.default_rng(seed).normal(0, 0.1, (count, 24))
    return unit((np.eye(24)[cluster] + noise).astype(np.float32)), cluster


def test_images_that_look_alike_lie_together_and_a_new_one_joins_its_like():
    vectors, cluster = clustered(360, seed=0)
    points = lay_out(vectors, np.random.default_rng(0))
    _, nearest = KDTree(points).query(points, k=6)
    assert (cluster[nearest] == cluster[:, None]).mean() > 0.97

    more, theirs = clustered(120, seed=1)
    _, nearest = KDTree(points).query(place(more, vectors, points))
    assert (cluster[nearest] == theirs).mean() > 0.97


@pytest.mark.parametrize("count", [1, 2, 3, 30])
@pytest.mark.parametrize("width", [1, 4])
def test_a_few_equal_images_each_get_a_place_of_their_own(count, width):
    vectors = unit(np.ones((count, width), np.float32))
    points = lay_out(vectors, np.random.default_rng(0))
    assert np.isfinite(points).all()
    assert np.unique(points, axis=0).shape == (count, 2)
    assert place(vectors[:0], vectors, points).shape == (0, 2)
