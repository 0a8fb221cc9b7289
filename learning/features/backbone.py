"""A frozen, pretrained CNN from timm that turns images into feature maps."""

import difflib
import hashlib
import inspect
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import timm
import torch
from huggingface_hub import try_to_load_from_cache
from PIL import Image
from safetensors import SafetensorError
from safetensors.torch import load_file
from timm.layers.attention_pool2d import AttentionPool2d

from learning.device import best_device
from learning.features.arrays import Features
from learning.features.presets import PRESETS

# Small batches stay in a CPU's cache; large ones keep a GPU busy.
CPU_BATCH = 8
GPU_BATCH = 64
RESAMPLING = Image.Resampling.BICUBIC

# timm's networks share their methods by convention, with no base class to name.
TimmNetwork: TypeAlias = Any


class BackboneError(Exception):
    """A backbone cannot be used. The message is written for the person who chose it."""


class Backbone:
    """A preset or any timm CNN, on the best device.

    Attributes:
        name: The timm name.
        fingerprint: A digest of the weights and the preprocessing. Features can be mixed only
            when their backbones have the same one.
    """

    def __init__(self, name: str, weights: Path | None = None) -> None:
        """Load `weights`, a safetensors file, or else the published weights for `name`."""
        check_name(name)
        self.name = PRESETS.get(name, name)
        network = _from_file(self.name, weights) if weights else _from_hub(self.name)
        config = network.pretrained_cfg
        _, height, width = config["input_size"]
        self._size = (width, height)
        self.fingerprint = _digest(
            network, (config["architecture"], self._size, config["mean"], config["std"])
        )

        self._device = best_device()
        self._network = network.eval().to(self._device, memory_format=torch.channels_last)
        self._mean = 255 * torch.tensor(config["mean"], device=self._device).view(3, 1, 1)
        self._std = 255 * torch.tensor(config["std"], device=self._device).view(3, 1, 1)

    def embed(self, images: Sequence[Image.Image]) -> Features:
        """The unprojected float32 features of upright images of any size."""
        if not images:
            return self.embed([Image.new("RGB", self._size)]).take([])
        batch = CPU_BATCH if self._device.type == "cpu" else GPU_BATCH
        return Features.concatenate(
            [self._embed_batch(images[at : at + batch]) for at in range(0, len(images), batch)]
        )

    @torch.inference_mode()
    def _embed_batch(self, images: Sequence[Image.Image]) -> Features:
        # Squashed, not cropped: an attribute may show only at an edge, as the sky often does.
        squashed = [image.convert("RGB").resize(self._size, RESAMPLING) for image in images]
        pixels = np.stack([np.asarray(image) for image in squashed])
        # Permuting (N, H, W, 3) leaves the tensor channels-last, as the network is.
        inputs = torch.from_numpy(pixels).to(self._device).permute(0, 3, 1, 2)
        maps = self._network.forward_features((inputs.float() - self._mean) / self._std)
        pooled = maps.mean(dim=(2, 3))
        attended = self._network.head(maps) if _attends(self._network) else pooled[:, :0]
        return Features(*(t.cpu().numpy() for t in (maps, pooled, attended, pooled[:, :0])))


def check_name(name: str) -> None:
    """Raise `BackboneError` unless `name` is a preset or a timm CNN. Downloads nothing."""
    if name in PRESETS or name in PRESETS.values():
        return
    presets = " or ".join(f'"{preset}"' for preset in PRESETS)
    if not _is_known(name):
        near = difflib.get_close_matches(name, [*PRESETS, *timm.list_pretrained()], n=1)
        hint = f' Did you mean "{near[0]}"?' if near else ""
        raise BackboneError(
            f'There is no backbone called "{name}".{hint} Use {presets}, or a CNN\'s name in timm.'
        )
    if not _yields_maps(name):
        raise BackboneError(
            f'"{name}" is not a CNN: it gives no map of channels for the model to read. '
            f'Use {presets}, or a CNN such as "resnet18".'
        )


def _is_known(name: str) -> bool:
    try:
        return timm.is_model(name) and timm.get_pretrained_cfg(name) is not None
    except RuntimeError:  # a known architecture with an unknown tag
        return False


def _yields_maps(name: str) -> bool:
    """Trace the network on the meta device, which has shapes but no memory to fill."""
    with torch.device("meta"), torch.no_grad():
        network: TimmNetwork = timm.create_model(name).eval()
        if getattr(network, "output_fmt", "NCHW") != "NCHW":
            return False
        output = network.forward_features(torch.empty(1, *network.pretrained_cfg["input_size"]))
    return isinstance(output, torch.Tensor) and output.ndim == 4


def _from_hub(name: str) -> TimmNetwork:
    config: Any = timm.get_pretrained_cfg(name)
    # With a copy at hand, stay off the network: no wait when offline, and no change of weights.
    cached = config.hf_hub_id and try_to_load_from_cache(config.hf_hub_id, "model.safetensors")
    overlay = {"file": cached, "custom_load": False} if isinstance(cached, str) else None
    try:
        network = timm.create_model(name, pretrained=True, pretrained_cfg_overlay=overlay)
    except Exception as error:  # the hub, its HTTP client and timm share no narrower class
        source = f"https://huggingface.co/{config.hf_hub_id}" if config.hf_hub_id else "its makers"
        raise BackboneError(
            f'The weights of "{name}" could not be downloaded ({type(error).__name__}). '
            f"Check the connection and try again, or fetch model.safetensors from {source} "
            "on another machine and pass it with --weights FILE."
        ) from error
    return _without_classifier(network)


def _from_file(name: str, weights: Path) -> TimmNetwork:
    try:
        state = load_file(weights)
    except (OSError, SafetensorError) as error:
        raise BackboneError(
            f"{weights} cannot be read as weights ({error}). --weights takes a .safetensors file."
        ) from error

    network = timm.create_model(name)
    with_classifier = set(network.state_dict())
    # This is how timm reads checkpoints in their makers' layout, such as OpenCLIP's.
    translate = getattr(inspect.getmodule(network), "checkpoint_filter_fn", None)
    try:
        state = translate(state, network) if translate else state
        unused = with_classifier - set(_without_classifier(network).state_dict())
        network.load_state_dict({key: state[key] for key in state.keys() - unused})
    except (KeyError, RuntimeError, ValueError) as error:
        raise BackboneError(
            f'The weights in {weights} do not fit "{name}". '
            "Name the backbone that they belong to with --backbone."
        ) from error
    return network


def _attends(network: TimmNetwork) -> bool:
    """Whether the network ends in CLIP's attention pooling."""
    return isinstance(getattr(network, "head", None), AttentionPool2d)


def _without_classifier(network: TimmNetwork) -> TimmNetwork:
    # What timm calls CLIP's classifier is its projection into the space of texts, which we keep.
    if not _attends(network):
        network.reset_classifier(0)
    return network


def _digest(network: torch.nn.Module, preprocessing: object) -> str:
    digest = hashlib.sha256(repr((preprocessing, "squash", RESAMPLING.name)).encode())
    for key, tensor in sorted(network.state_dict().items()):
        if tensor.is_floating_point():  # the rest count training steps
            digest.update(key.encode())
            digest.update(tensor.numpy().tobytes())
    return digest.hexdigest()
