import numpy as np

from learning.selectors.addl_paper import AddlPaper


def test_images_that_no_dictionary_explains_come_first(make_pool, make_clusters, rng):
    rated, rated_cluster = make_clusters((10, 10))
    candidates, cluster = make_clusters((20, 20, 20))
    pool = make_pool(np.concatenate([rated, candidates]), np.zeros((80, 1)), rated_cluster)
    assert set(cluster[AddlPaper().select(pool, 10, rng) - 20]) == {2}


def test_with_nothing_rated_an_outlier_comes_last(make_pool, make_clusters, rng):
    vectors, _ = make_clusters((1, 30))
    assert AddlPaper().select(make_pool(vectors, np.zeros((31, 1)), []), 31, rng)[-1] == 0
