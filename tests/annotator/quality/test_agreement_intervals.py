import numpy as np
import pandas as pd
import pytest

from annotator.quality import agreement_intervals
from tests.annotator.quality.test_attribute_totals import literal_alpha

NAMES = {1: "sunny", 2: "foggy"}


def noisy_units(images, seed=0):
    rng = np.random.default_rng(seed)
    truths = rng.random(images)
    return [rng.normal(t, 0.25, rng.integers(2, 5)).clip(0, 1).round(2).tolist() for t in truths]


def test_alpha_and_its_interval_equal_a_literal_bootstrap_over_images(table_of, monkeypatch):
    monkeypatch.setattr(agreement_intervals, "RESAMPLES", 200)
    units = noisy_units(15)
    table = table_of({(image, 1): unit for image, unit in enumerate([*units, [0.4]])})
    (row,) = agreement_intervals.alphas(table, NAMES, seed=3).itertuples()
    draws = np.random.default_rng(3).integers(15, size=(200, 15))
    resampled = [literal_alpha([units[index] for index in draw]) for draw in draws]
    assert (row.attribute, row.stage, row.images) == ("sunny", "Blind", 15)
    assert row.alpha == pytest.approx(literal_alpha(units))
    assert [row.low, row.high] == pytest.approx(np.quantile(resampled, [0.025, 0.975]))


def test_a_revision_changes_the_alpha_after_discussion_and_not_the_blind_one(table_of):
    table = table_of({(1, 1): [0.1, 0.9], (2, 1): [0.7, 0.8], (3, 1): [0, 0.2]})
    revision = table_of({(1, 1): [0.8]}).assign(revised=True)
    alphas = agreement_intervals.alphas(pd.concat([table, revision], ignore_index=True), NAMES)
    assert dict(zip(alphas["stage"], alphas["alpha"], strict=True)) == pytest.approx(
        {
            "Blind": literal_alpha([[0.1, 0.9], [0.7, 0.8], [0, 0.2]]),
            "After discussion": literal_alpha([[0.8, 0.9], [0.7, 0.8], [0, 0.2]]),
        }
    )
    assert alphas["low"].isna().all()  # three images give no interval


def test_an_attribute_that_never_varies_has_no_alpha(table_of):
    table = table_of({(image, 2): [0.7] * (2 + image % 3) for image in range(50)})
    assert agreement_intervals.alphas(table, NAMES)[["alpha", "low", "high"]].isna().all(axis=None)


@pytest.mark.parametrize("cells", [{}, {(1, 1): [0.5]}])
def test_there_is_no_alpha_before_two_people_rate_one_image(table_of, cells):
    assert agreement_intervals.alphas(table_of(cells), NAMES).empty
