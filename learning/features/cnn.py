"""A CNN as a backbone, run in the fastest way that the machine offers."""

import hashlib
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image

from learning.device import BatchLimit, best_device, mixed_precision
from learning.features.arrays import Features
from learning.features.pictures import RESAMPLING, squash
from learning.features.trunk import Trunk

if TYPE_CHECKING:
    from learning.features.compiled import CompiledTrunk

# Small batches stay in a CPU's cache; large ones keep a GPU busy.
CPU_BATCH = 8
GPU_BATCH = 64


class CnnBackbone:
    """See `Backbone`. It takes `trunk` to the best device, and its features are float32."""

    def __init__(self, trunk: Trunk, graphs: Path | None = None, compile_after: int = 0) -> None:
        """With a folder for `graphs`, a CPU compiles the CNN once it has seen so many images."""
        self.fingerprint = _digest(trunk)
        self._device = best_device()
        self._trunk = trunk.eval().on(self._device)
        on_cpu = self._device.type == "cpu"
        self._limit = BatchLimit(CPU_BATCH if on_cpu else GPU_BATCH)
        name = f"{self.fingerprint[:16]}.safetensors"
        self._graph = graphs / name if graphs and on_cpu else None
        self._until_compiled = compile_after

    def embed(self, pictures: Sequence[Image.Image]) -> Features:
        if not pictures:
            return self.embed([Image.new("RGB", self._trunk.size)]).take([])
        pixels = squash(pictures, self._trunk.size)
        self._until_compiled -= len(pictures)
        if self._graph and (self._until_compiled <= 0 or self._graph.is_file()):
            return self._compiled.run(pixels)
        return self._limit.fit(
            lambda size: Features.concatenate(
                [self._run(pixels[at : at + size]) for at in range(0, len(pixels), size)]
            )
        )

    @cached_property
    def _compiled(self) -> "CompiledTrunk":
        from learning.features.compiled import CompiledTrunk  # a GPU needs no ONNX Runtime

        assert self._graph
        return CompiledTrunk(self._trunk, self._graph)

    @torch.inference_mode()
    def _run(self, pixels: NDArray[np.uint8]) -> Features:
        inputs = torch.from_numpy(pixels).to(self._device)
        with mixed_precision(self._device):
            arrays = _to_numpy(self._trunk(inputs))
        if not all(np.isfinite(array).all() for array in arrays):  # some CNNs overflow float16
            arrays = _to_numpy(self._trunk(inputs))
        return Features(*arrays)


def _to_numpy(tensors: Sequence[torch.Tensor]) -> list[NDArray[np.float32]]:
    return [tensor.float().cpu().numpy() for tensor in tensors]


def _digest(trunk: Trunk) -> str:
    digest = hashlib.sha256(f"{trunk.outline} squash {RESAMPLING.name}".encode())
    for key, tensor in sorted(trunk.state_dict().items()):
        if tensor.is_floating_point():  # the rest count training steps
            digest.update(key.encode())
            digest.update(tensor.numpy(force=True).tobytes())
    return digest.hexdigest()
