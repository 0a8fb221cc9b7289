"""Ways for a CPU to be as strict as a GPU."""

from contextlib import contextmanager

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves


class OneDevice(TorchDispatchMode):
    """Refuses tensors of two devices in any operation. The meta device alone lets some pass."""

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        given = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, torch.Tensor)]
        devices = {tensor.device for tensor in given if tensor.ndim}
        assert len(devices) <= 1, f"{operation} was given tensors on {devices}"
        return operation(*args, **(kwargs or {}))


@contextmanager
def running_out_of_memory(layer, *, above):
    """Make a layer, and copies of it, fail on larger batches. Yields the sizes that it is given."""
    sizes = []

    def check(_, inputs):
        sizes.append(len(inputs[0]))
        if sizes[-1] > above:
            raise torch.OutOfMemoryError("CUDA out of memory.")

    with layer.register_forward_pre_hook(check):
        yield sizes
