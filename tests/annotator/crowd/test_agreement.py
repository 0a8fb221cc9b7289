from itertools import permutations

import pytest

from annotator.crowd.agreement import current_alpha
from tests.support.crowd import rate


def literal_alpha(units):
    """From its definition: squared differences within images against those of all pairs."""
    values = [value for unit in units for value in unit]
    observed = sum(
        (a - b) ** 2 / (len(unit) - 1) for unit in units for a, b in permutations(unit, 2)
    )
    expected = sum((a - b) ** 2 for a, b in permutations(values, 2)) / (len(values) - 1)
    return 1 - observed / expected


def test_alpha_equals_its_definition_and_passes_over_single_ratings(project):
    units = [[0.1, 0.2, 0.15], [0.9, 0.6], [0.4, 0.5, 0.8, 0.3, 0.55], [1, 0.7, 0.9, 0.95]]
    for unit in [*units, [0.3]]:
        rate(project, sunny=unit)
    with project.read() as session:
        assert current_alpha(session, 1) == pytest.approx(literal_alpha(units))
        assert current_alpha(session, 2) is None  # everyone gave foggy 0
