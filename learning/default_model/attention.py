"""Channel-wise attention (Zhao et al., equations 3 to 6)."""

import torch
from torch import Tensor, nn


class ChannelAttention(nn.Module):
    """Rescales each channel of a map, given the map and what has been predicted so far."""

    def __init__(self, channels: int, dropout: float = 0) -> None:
        super().__init__()
        self.mix = nn.Linear(2 * channels, channels)
        self.dropout = nn.Dropout(dropout)
        self.gate = nn.Linear(channels, channels)

    def forward(self, maps: Tensor, hidden: Tensor) -> Tensor:
        """All of `maps`, `hidden` and the result are (N, C, H, W)."""
        means = torch.cat([maps.mean(dim=(2, 3)), hidden.mean(dim=(2, 3))], dim=1)
        scales = torch.sigmoid(self.gate(self.dropout(torch.relu(self.mix(means)))))
        return maps * scales[:, :, None, None]
