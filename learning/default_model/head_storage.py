"""Converting a head to and from the plain arrays in a model's file."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np
import torch

from learning.default_model.head import Head
from learning.device import chosen_device
from learning.models.contract import Arrays, prefixed, unprefixed

HeadT = TypeVar("HeadT", bound=Head)


def head_arrays(head: Head) -> Arrays:
    """A head's weights, map shape and label order, as arrays."""
    weights = {name: value.numpy(force=True) for name, value in head.state_dict().items()}
    layout = {"map_shape": np.array(head.map_shape), "order": np.array(head.order)}
    return {**prefixed("head", weights), **layout}


def load_head(architecture: Callable[[list[int], list[int]], HeadT], arrays: Arrays) -> HeadT:
    """Rebuild the head that gave `arrays`, on the chosen device and ready to predict."""
    head = architecture(arrays["map_shape"].tolist(), arrays["order"].tolist())
    head.load_state_dict({key: torch.tensor(a) for key, a in unprefixed("head", arrays).items()})
    return head.to(chosen_device()).eval()
