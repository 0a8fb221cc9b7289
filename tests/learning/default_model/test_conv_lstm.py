import numpy as np
import torch
from scipy.special import expit

from learning.default_model.conv_lstm import ConvLstmCell


def convolve(kernel, image):
    """A (C, C, 3, 3) kernel on a zero-padded (C, H, W) image, one value at a time."""
    padded = np.pad(image, [(0, 0), (1, 1), (1, 1)])
    result = np.zeros_like(image)
    for channel, row, column in np.ndindex(image.shape):
        window = padded[:, row : row + 3, column : column + 3]
        result[channel, row, column] = np.sum(kernel[channel] * window)
    return result


def test_a_step_follows_its_equations(rng):
    torch.manual_seed(0)
    lstm = ConvLstmCell(3).double().requires_grad_(False)
    kernels = dict(zip("ifog", np.split(lstm.gates.weight.numpy(), 4), strict=True))
    biases = dict(zip("ifog", np.split(lstm.gates.bias.numpy(), 4), strict=True))
    x, h, c = rng.standard_normal((3, 3, 4, 5))

    def gate(name):
        w, u = np.split(kernels[name], 2, axis=1)
        return convolve(w, x) + convolve(u, h) + biases[name][:, None, None]

    next_c = expit(gate("f")) * c + expit(gate("i")) * np.tanh(gate("g"))
    next_h = expit(gate("o")) * np.tanh(next_c)

    hidden, cell = lstm(*(torch.tensor(array[None]) for array in (x, h, c)))
    np.testing.assert_allclose(cell[0], next_c)
    np.testing.assert_allclose(hidden[0], next_h)
