"""SigLIP 2's multilingual text encoder, which maps a text into the same space as the images."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from open_clip.tokenizer import get_clean_fn
from open_clip.transformer import TextTransformer
from safetensors import safe_open
from tokenizers import Tokenizer
from torch import Tensor, nn

from learning.features.backbones import weight_files

PREFIX = "text."  # of its tensors, in OpenCLIP's file
TOKEN_TABLE = "token_embedding.weight"
LENGTH = 64
PADDING, END = 0, 1
WIDTH, HEADS = 768, 12
BATCH = 16


@torch.inference_mode()
def encode(files: weight_files.SiglipFiles, texts: Sequence[str]) -> NDArray[np.float32]:
    """Encode texts as (N, 768) unit vectors."""
    used, tokens = torch.unique(tokenize(files.tokenizer, texts), return_inverse=True)
    tower = _load(files.weights, used.tolist())
    vectors = torch.cat([tower(batch) for batch in tokens.split(BATCH)])
    return nn.functional.normalize(vectors, dim=1).numpy()


def tokenize(file: Path, texts: Sequence[str]) -> Tensor:
    """The (N, 64) tokens of texts, in lower case and without punctuation, as OpenCLIP gives them.

    The tower reads its vector at the last position, and attends to the padding. So a text must be
    padded to the full length, however short the others are.
    """
    with weight_files.reading_download(file):
        loaded = Tokenizer.from_file(str(file))
    # Only 1.0 has this step, and an environment with transformers has an earlier release.
    tokenizer: Any = getattr(loaded, "compile", lambda: loaded)()
    tokens = torch.full((len(texts), LENGTH), PADDING)
    for row, text in enumerate(map(get_clean_fn("canonicalize"), texts)):
        ids = [*tokenizer.encode(text, add_special_tokens=False).ids[: LENGTH - 1], END]
        tokens[row, : len(ids)] = torch.tensor(ids)
    return tokens


def _load(weights: Path, vocabulary: Sequence[int]) -> nn.Module:
    """Load a tower that knows only these tokens, numbered from 0. All of them take 786 MB."""
    with torch.device("meta"):
        tower: nn.Module = TextTransformer(
            context_length=LENGTH,
            vocab_size=len(vocabulary),
            width=WIDTH,
            heads=HEADS,
            output_dim=WIDTH,
            no_causal_mask=True,
            pool_type="last",
            proj_bias=True,
            act_layer=partial(nn.GELU, approximate="tanh"),
            norm_layer=partial(nn.LayerNorm, eps=1e-6),
        )
    with weight_files.reading_download(weights), safe_open(weights, framework="pt") as file:
        table = file.get_slice(PREFIX + TOKEN_TABLE)
        state = {
            key: file.get_tensor(PREFIX + key) for key in tower.state_dict().keys() - {TOKEN_TABLE}
        }
        state[TOKEN_TABLE] = torch.cat([table[token : token + 1] for token in vocabulary])
    tower.load_state_dict(state, assign=True)
    return tower.eval()
