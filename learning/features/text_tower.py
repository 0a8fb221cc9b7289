"""CLIP's text encoder, which maps a text into the same space as the images."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from open_clip.tokenizer import SimpleTokenizer
from open_clip.transformer import QuickGELU, TextTransformer
from safetensors.torch import load_file

from learning.features.backbones import weight_files

HEAD_WIDTH = 64
BATCH = 64


@torch.inference_mode()
def encode(weights: Path, texts: Sequence[str]) -> NDArray[np.float32]:
    """Encode texts as (N, Q) unit vectors, with the OpenCLIP file of one of CLIP's ResNets."""
    tokens = SimpleTokenizer()(list(texts))
    # No token sees a later one, so the padding after the longest text is work for nothing.
    length = int(tokens.argmax(dim=1).max()) + 1
    tower = _load(weights, length)
    vectors = torch.cat([tower(batch[:, :length]) for batch in tokens.split(BATCH)])
    return torch.nn.functional.normalize(vectors, dim=1).numpy()


def _load(weights: Path, length: int) -> torch.nn.Module:
    with weight_files.reading(weights):
        state = load_file(weights)
    state["positional_embedding"] = state["positional_embedding"][:length]
    width, output = state["text_projection"].shape
    tower: torch.nn.Module = TextTransformer(
        context_length=length,
        width=width,
        heads=width // HEAD_WIDTH,
        output_dim=output,
        act_layer=QuickGELU,
    )
    tower.load_state_dict({key: state[key] for key in tower.state_dict()})
    return tower.eval()
