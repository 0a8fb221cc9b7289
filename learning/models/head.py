"""The recurrent head of the CNN-RNN: from a feature map to one attribute per step."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from learning.models.attention import ChannelAttention
from learning.models.conv_lstm import ConvLstmCell

CHANNELS = 32
DROPOUT = 0.5
EPSILON = 1e-12


class RecurrentHead(nn.Module):
    """Attention, a ConvLSTM step and a read-out of the flattened state, once per attribute."""

    def __init__(self, map_shape: Sequence[int], order: Sequence[int]) -> None:
        """`map_shape` is (C, H, W), and `order` lists the attribute that each step predicts."""
        super().__init__()
        channels, height, width = map_shape
        self.map_shape = [channels, height, width]
        self.order = list(order)
        self.narrow = nn.Conv2d(channels, CHANNELS, kernel_size=1)
        self.attention = ChannelAttention(CHANNELS)
        self.lstm = ConvLstmCell(CHANNELS)
        self.dropout = nn.Dropout(DROPOUT)
        # A read-out per attribute. From zeros, one that is never taught keeps saying one half.
        self.readout = nn.Parameter(torch.zeros(len(order), CHANNELS, height, width))
        self.bias = nn.Parameter(torch.zeros(len(order)))

    def forward(self, maps: Tensor) -> Tensor:
        """(N, C, H, W) maps to (N, A) logits, with attributes in the caller's order."""
        return self.activations(maps).sum(dim=(2, 3)) + self.bias

    def activations(self, maps: Tensor) -> Tensor:
        """(N, A, H, W): what each position adds to each logit."""
        # Each position gets the same scale, so one recipe suits every backbone, and a single
        # striking object cannot drown a quiet sky.
        maps = maps * (maps.square().mean(dim=1, keepdim=True) + EPSILON).rsqrt()
        maps = self.narrow(self.dropout(maps.contiguous(memory_format=torch.channels_last)))
        hidden = cell = torch.zeros_like(maps)
        parts = {}
        for attribute in self.order:
            hidden, cell = self.lstm(self.attention(maps, hidden), hidden, cell)
            parts[attribute] = (self.dropout(hidden) * self.readout[attribute]).sum(dim=1)
        return torch.stack([parts[a] for a in sorted(parts)], dim=1)
