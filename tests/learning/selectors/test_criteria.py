import numpy as np
import pytest

from learning.selectors.criteria import doubt


def test_doubt_is_greatest_at_one_half():
    assert doubt(np.array([[0.5, 1, 0.25, 0.75, 0]]))[0] == pytest.approx([1, 0, 0.25, 0.25, 0])
