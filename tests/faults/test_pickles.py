"""Loading a pickle runs its code, so no file of a project or of a user is ever read as one."""

import pickle
import re
from pathlib import Path

import numpy as np
import pytest
import torch

from learning.features.backbones.contract import BackboneError
from learning.features.backbones.networks import load_trunk
from learning.features.backbones.weight_files import tensor_names
from learning.features.cache import FeatureCache
from learning.models.model import Model, UnreadableModelError
from learning.storage import array_files

ROOT = Path(__file__).parents[2]
UNPICKLING = re.compile(
    r"import .*\b(\w*pickle|joblib|dill|shelve|marshal)\b|from (\w*pickle|joblib|dill) "
    r"|(torch|jit|hub)\.load\b|read_pickle|allow_pickle=(?!False)"
)
# Each reads back only what it has just written, from a pipe or a file without a name.
OF_THEIR_OWN_BYTES = {"child_process.py", "spool.py", "staged_rows.py"}


class Touch:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


@pytest.fixture
def payload(tmp_path):
    """It fails the test if it is ever run."""
    proof = tmp_path / "ran"
    pickle.loads(pickle.dumps(Touch(proof)))
    proof.unlink()
    yield Touch(proof)
    assert not proof.exists()


@pytest.mark.parametrize("dump", [pickle.dump, torch.save])
def test_a_pickle_in_place_of_a_model_or_of_weights_is_refused(tmp_path, payload, dump):
    path = tmp_path / "model.safetensors"
    with path.open("wb") as file:
        dump(payload, file)
    with pytest.raises(UnreadableModelError):
        Model.load(path)
    with pytest.raises(array_files.DamagedFileError):
        array_files.load(path)
    with pytest.raises(BackboneError, match=r"Name a \.safetensors file"):
        tensor_names(path)
    with pytest.raises(BackboneError, match=r"Name a \.safetensors file"):
        load_trunk("fast", path)


def test_a_pickle_in_the_feature_cache_is_thrown_away(tmp_path, payload):
    np.savez(tmp_path / "chunk.npz", keys=np.array([payload], dtype=object))
    assert FeatureCache(tmp_path).keys() == set()
    assert not (tmp_path / "chunk.npz").exists()


def test_the_source_has_no_other_way_to_unpickle():
    files = [
        file for each in ("annotator", "db", "learning") for file in (ROOT / each).rglob("*.py")
    ]
    found = {file.name for file in files if UNPICKLING.search(file.read_text(encoding="utf-8"))}
    assert found == OF_THEIR_OWN_BYTES
