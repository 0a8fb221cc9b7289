import numpy as np

from learning.selectors.first_round import first_round


def test_a_rare_attribute_is_in_the_first_few_picks(make_clusters, rng):
    vectors, cluster = make_clusters((400, 300, 200, 5), spread=0.1)
    shows = np.eye(4)[cluster][:, [0, 1, 3]]
    prior = (shows - shows.mean(axis=0)) / shows.std(axis=0)
    picks = first_round(vectors, prior, 20, rng)
    assert len(set(picks)) == 6
    assert len(first_round(vectors, prior, 8, rng)) == 4, "half of a round is always random"
    assert set(cluster[picks[:3]]) == {0, 1, 3}
