import math
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from learning.finishing.audit_error_bound import hypergeometric_cdf, unseen_error_bound


def exactly(found, sample, errors, population):
    ways = (
        math.comb(errors, count) * math.comb(population - errors, sample - count)
        for count in range(min(found, sample) + 1)
    )
    return Fraction(sum(ways), math.comb(population, sample))


@given(st.data(), st.integers(1, 400))
def test_the_chance_is_the_hypergeometric_one(data, population):
    sample, errors, found = (data.draw(st.integers(0, population)) for _ in range(3))
    assert hypergeometric_cdf(found, sample, errors, population) == pytest.approx(
        float(exactly(found, sample, errors, population)), abs=1e-10
    )


@pytest.mark.parametrize(
    ("found", "sample", "population"), [(0, 200, 4000), (7, 300, 5000), (150, 1000, 1_000_000)]
)
def test_the_limit_is_the_last_count_of_errors_that_is_not_ruled_out(found, sample, population):
    errors = found + unseen_error_bound(found, sample, population, 0.05)
    assert exactly(found, sample, errors, population) > 0.05
    assert exactly(found, sample, errors + 1, population) <= 0.05


def test_the_limit_stops_at_the_images_that_nobody_has_seen():
    assert unseen_error_bound(3, 10, 10, 0.05) == 0
    assert unseen_error_bound(10, 10, 50, 0.05) == 40
