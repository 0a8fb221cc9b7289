import pytest
import torch

from learning.papers.cnn_rnn.head import PaperHead


def test_the_papers_head_reads_every_step_with_the_same_weights():
    torch.manual_seed(0)
    head = PaperHead((5, 3, 4), order=[2, 0, 1]).eval().requires_grad_(False)
    head.bias.normal_()
    maps = torch.randn(2, 5, 3, 4)

    logits = head(maps)

    hidden = cell = torch.zeros_like(maps)
    for attribute in [2, 0, 1]:
        hidden, cell = head.lstm(head.attention(maps, hidden), hidden, cell)
        expected = hidden.flatten(1) @ head.readout.flatten() + head.bias
        torch.testing.assert_close(logits[:, attribute], expected)


def test_on_vgg16s_map_the_papers_head_has_the_shapes_of_its_table_1():
    with torch.device("meta"):
        head = PaperHead((512, 14, 14), order=[0])
        ((_, hidden),) = head.states(torch.empty(1, 512, 14, 14))
    assert hidden.shape[1:] == head.readout.shape == (512, 14, 14)
    assert head.attention.mix.weight.T.shape == (1024, 512)
    assert head.attention.gate.weight.T.shape == (512, 512)
    assert head.lstm.gates.kernel_size == (3, 3)


def test_the_papers_head_starts_from_xaviers_weights():
    torch.manual_seed(0)
    head = PaperHead((32, 7, 7), order=[0]).requires_grad_(False)
    for weights, fans in [
        (head.attention.mix.weight, 64 + 32),
        (head.lstm.gates.weight, 9 * (64 + 128)),
        (head.readout, 32 * 49 + 1),
    ]:
        assert weights.var().item() == pytest.approx(2 / fans, rel=0.1)
