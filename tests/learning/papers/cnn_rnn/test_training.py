from copy import deepcopy

import numpy as np
import pytest
import torch

from learning.models.targets import Targets
from learning.papers.cnn_rnn import training
from learning.papers.cnn_rnn.head import PaperHead
from learning.papers.cnn_rnn.training import PaperHeadTrainer, augmented, fit_as_published


@pytest.fixture
def head():
    torch.manual_seed(0)
    return PaperHead((4, 2, 2), order=[1, 0]).eval()


@pytest.fixture
def batch(rng, monkeypatch):
    monkeypatch.setattr(training, "augmented", lambda maps: maps)
    strengths, weights = rng.random((2, 50, 2), np.float32)
    return rng.standard_normal((50, 4, 2, 2)).astype(np.float16), Targets(strengths, weights)


def with_room_for(images, head):
    def refuse(_, inputs):
        if len(inputs[0]) > images:
            raise torch.OutOfMemoryError

    head.register_forward_pre_hook(refuse)
    return head


def test_a_step_is_adams_at_the_papers_rate_with_l2_on_the_weights(head, batch):
    before = deepcopy(head)
    PaperHeadTrainer(head).step(
        batch[0], Targets(batch[1].strengths, np.zeros((50, 2), np.float32))
    )
    # Without a label, only the penalty pulls, and Adam's first step is as long as the rate.
    torch.testing.assert_close(
        before.readout - head.readout, 1e-4 * before.readout.sign(), atol=1e-5, rtol=0
    )


def test_a_batch_that_does_not_fit_goes_through_in_pieces_to_the_same_effect(head, batch):
    cramped = with_room_for(7, deepcopy(head))
    assert PaperHeadTrainer(cramped).step(*batch) == pytest.approx(
        PaperHeadTrainer(head).step(*batch)
    )
    for mine, whole in zip(cramped.parameters(), head.parameters(), strict=True):
        torch.testing.assert_close(mine.grad, whole.grad)


def test_no_room_for_one_image_is_an_error(head, batch):
    with pytest.raises(torch.OutOfMemoryError):
        PaperHeadTrainer(with_room_for(0, head)).step(*batch)


def test_mixed_precision_finds_nearly_the_same_gradients(head, batch, monkeypatch):
    mixed, types = deepcopy(head), set()
    mixed.lstm.gates.register_forward_hook(lambda *call: types.add(call[2].dtype))
    PaperHeadTrainer(head).step(*batch)
    monkeypatch.setattr("learning.device.mixes_precision", lambda _: True)
    PaperHeadTrainer(mixed).step(*batch)
    assert types == {torch.bfloat16}
    torch.testing.assert_close(mixed.readout.grad, head.readout.grad, atol=1e-3, rtol=0.05)


def test_the_rate_drops_tenfold_on_a_plateau_and_the_next_ends_the_training(
    head, rng, make_features, monkeypatch
):
    steps = []

    def step(trainer, maps, _):
        steps.append((len(maps), trainer.rate))
        return max(0.7 - len(steps) / 200, 0.2)

    monkeypatch.setattr(PaperHeadTrainer, "step", step)
    targets = Targets(*np.ones((2, 100, 2), np.float32))
    fit_as_published(head, make_features(100).maps, targets, rng, lambda *_: None)
    assert steps == [(50, 1e-4)] * (125 + 100) + [(50, pytest.approx(1e-5))] * 100


def test_augmentation_crops_and_mirrors_each_map_and_adds_noise(monkeypatch):
    torch.manual_seed(0)
    assert augmented(torch.full((200, 2, 7, 7), 3.0)).std().item() == pytest.approx(0.3, rel=0.05)

    monkeypatch.setattr(training, "NOISE", 0)
    places = torch.stack(torch.meshgrid(torch.arange(14.0), torch.arange(16.0), indexing="ij"))
    rows, columns = augmented(places.expand(200, 2, 14, 16)).unbind(dim=1)
    assert set((rows[:, -1] - rows[:, 0]).flatten().tolist()) <= {11, 12}
    spans = columns[:, 0, -1] - columns[:, 0, 0]
    assert set(spans.abs().tolist()) <= {13, 14}
    assert 80 < (spans < 0).sum() < 120
    assert set(columns.amin(dim=(1, 2)).tolist()) == {0, 1, 2}
