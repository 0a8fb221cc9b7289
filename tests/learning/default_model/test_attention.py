import numpy as np
import torch
from scipy.special import expit

from learning.default_model.attention import ChannelAttention


def test_attention_follows_its_equations(rng):
    torch.manual_seed(0)
    attention = ChannelAttention(6).double().requires_grad_(False)
    w1, b1, w2, b2 = (parameter.numpy() for parameter in attention.parameters())
    maps, hidden = rng.standard_normal((2, 3, 6, 4, 5))

    actual = attention(torch.tensor(maps), torch.tensor(hidden))

    for x, h, rescaled in zip(maps, hidden, actual, strict=True):
        a = [channel.sum() / (4 * 5) for channel in x]
        d = [channel.sum() / (4 * 5) for channel in h]
        z = expit(w2 @ np.maximum(w1 @ np.array([*a, *d]) + b1, 0) + b2)
        np.testing.assert_allclose(rescaled, [z[k] * x[k] for k in range(6)])
