"""The expected values are those of OpenCLIP 4.3's own tokenizer and model."""

import numpy as np
import pytest

from learning.features.backbones import weight_files
from learning.features.backbones.contract import BackboneError
from learning.features.backbones.registry import BACKBONES
from learning.features.siglip_text_tower import encode, tokenize


@pytest.fixture(scope="module")
def files():
    return weight_files.fetch_siglip(BACKBONES["large"].siglip)


def test_a_text_is_lowered_ended_and_padded_and_a_long_one_is_cut_before_its_end(files):
    short, long = tokenize(files.tokenizer, ["Ein roter Kreis!", "雪 " * 100]).tolist()
    assert short == [27477, 899, 610, 173729, 1] + [0] * 59
    assert long[-3:] == [55350, 55350, 1]


def test_a_vector_is_that_of_the_whole_model_though_few_tokens_are_loaded(files):
    found = encode(files, ["fog", "Ein roter Kreis!"])[1, :4]
    np.testing.assert_allclose(found, [0.0091321, -0.0395081, 0.0109013, 0.0002442], atol=2e-6)


def test_a_damaged_download_is_named(tmp_path):
    (tmp_path / "tokenizer.json").write_text("{")
    with pytest.raises(BackboneError, match=r"tokenizer\.json cannot be read.*downloaded again"):
        tokenize(tmp_path / "tokenizer.json", ["fog"])
