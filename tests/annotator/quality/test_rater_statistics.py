from statistics import correlation, fmean

import numpy as np
import pytest

from annotator.quality.rater_statistics import Flag, biases, screen, totals, with_others_mean


def honest(images=40, raters=6):
    """(images, 3, raters): one attribute is high, one is low, and one is nearly always 0."""
    rng = np.random.default_rng(0)
    truth = rng.uniform([0.5, 0, 0], [1, 0.5, 0], (images, 3))[..., None]
    votes = rng.normal(truth, 0.08, (images, 3, raters)).clip(0, 1).round(2)
    votes[:, 2] = 0.1 * (rng.random((images, raters)) < 0.05)
    return votes


def cells_of(votes):
    return {key: votes[key].tolist() for key in np.ndindex(votes.shape[:2])}


@pytest.fixture
def flags(table_of):
    def of(votes):
        table = screen(totals(with_others_mean(table_of(cells_of(votes)))))
        return {rater: flag for rater, flag in table["flag"].items() if flag}

    return of


@pytest.mark.parametrize("rater", [0, 5])
def test_a_rater_is_compared_with_the_mean_of_the_others_who_count(table_of, rater):
    votes = honest()
    sums = totals(with_others_mean(table_of(cells_of(votes), excluded=[5])))
    own = votes[..., rater]
    others = votes[..., [other for other in range(5) if other != rater]].mean(axis=-1)
    centred = [(side - side.mean(axis=0)).ravel().tolist() for side in (own, others)]
    row = screen(sums).loc[rater]
    assert row["correlation"] == pytest.approx(correlation(*centred))
    assert row["deviation"] == pytest.approx(np.std(centred[0]))
    assert list(biases(sums).query("rater == @rater")["bias"]) == pytest.approx(
        [fmean(own[:, attribute] - others[:, attribute]) for attribute in range(3)]
    )


def test_honest_raters_are_not_flagged_for_an_attribute_that_is_nearly_always_zero(flags):
    assert flags(honest()) == {}


@pytest.mark.parametrize(
    ("spoil", "flag"),
    [
        (lambda own: np.random.default_rng(1).random(own.shape), Flag.UNRELATED),
        (lambda own: 1 - own, Flag.UNRELATED),
        (lambda own: 0.5, Flag.CONSTANT),
        (lambda own: [0.75, 0.25, 0], Flag.CONSTANT),
    ],
    ids=["random", "inverted", "constant", "constant at each attribute's usual level"],
)
def test_a_careless_rater_is_flagged_from_the_twentieth_image_on(flags, spoil, flag):
    votes = honest(images=20)
    votes[..., 0] = spoil(votes[..., 0])
    assert flags(votes) == {0: flag}
    assert flags(votes[:19]) == {}


def test_on_images_that_show_nothing_only_who_sees_something_is_flagged(flags):
    votes = honest()[:, 2:]
    assert flags(votes) == {}
    votes[..., 0] = 0.15
    assert flags(votes) == {0: Flag.CONSTANT}


def test_someone_who_rates_alone_can_only_be_flagged_as_constant(flags):
    assert flags(honest(raters=1)) == {}
    assert flags(np.zeros((20, 1, 1))) == {0: Flag.CONSTANT}
