import numpy as np
import pytest

from learning.features.arrays import Features


def test_rows_taken_apart_and_joined_stay_aligned(make_features):
    features = make_features(4)
    joined = Features.concatenate([features.take([3, 0]), features.take([]), features.take([0])])
    assert len(joined) == 3
    for name, array in vars(features).items():
        np.testing.assert_array_equal(getattr(joined, name), array[[3, 0, 0]])


def test_arrays_of_different_lengths_are_refused(make_features):
    features = make_features(4)
    with pytest.raises(ValueError, match=r"not .*\(3, 16\)"):
        Features(features.maps, features.pooled[:3], features.attended, features.earlier)
