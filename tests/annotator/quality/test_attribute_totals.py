from itertools import permutations

import pytest

from annotator.crowd.admin import decisions
from annotator.quality.attribute_totals import load_attribute_totals
from tests.support.crowd import admin_of, rate


def literal_alpha(units):
    """From its definition: squared differences within images against those of all pairs."""
    values = [value for unit in units for value in unit]
    observed = sum(
        (a - b) ** 2 / (len(unit) - 1) for unit in units for a, b in permutations(unit, 2)
    )
    expected = sum((a - b) ** 2 for a, b in permutations(values, 2)) / (len(values) - 1)
    return 1 - observed / expected


def tallies(project):
    with project.read_as_stored() as session:
        return load_attribute_totals(session)


def test_alpha_equals_its_definition_and_passes_over_single_ratings_and_unusable_images(project):
    units = [[0.1, 0.2, 0.15], [0.9, 0.6], [0.4, 0.5, 0.8, 0.3, 0.55], [1, 0.7, 0.9], [0, 0.3]]
    for unit in [*units, [0.3]]:
        rate(project, sunny=unit, foggy=[0.7] * len(unit))
    decisions.set_aside(project, admin_of(project), [rate(project, sunny=[0, 1])])
    assert tallies(project)[1].alpha == pytest.approx(literal_alpha(units))
    assert tallies(project)[2].alpha is None  # everyone gave foggy the same


def test_only_settled_labels_are_counted(project):
    for votes in ([1] * 5, [1] * 6, [0] * 5, [0, 0, 1, 1, 1], [1]):
        rate(project, sunny=votes)
    sunny = tallies(project)[1]
    assert (sunny.settled, sunny.positive, sunny.model_labels) == (3, 2, 0)
