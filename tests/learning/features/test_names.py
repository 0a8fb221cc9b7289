import numpy as np
import pytest
from PIL import Image, ImageDraw
from safetensors.torch import save_file

from learning.features import text_tower
from learning.features.backbones.cnn import CnnBackbone
from learning.features.backbones.spec import BackboneSpec
from learning.features.names import name_vectors, texts_for
from learning.models.name_prior import NamePrior

NAMES = ["red_circle", "blue square", "green triangle"]


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return tmp_path_factory.mktemp("names") / "texts"


@pytest.fixture(scope="module")
def vectors(store):
    return name_vectors(BackboneSpec("default"), [texts_for(name) for name in NAMES], store)


@pytest.fixture(scope="module")
def drawn():
    drawn = [Image.new("RGB", (200, 200), "white") for _ in NAMES]
    circle, square, triangle = map(ImageDraw.Draw, drawn)
    circle.ellipse((40, 40, 160, 160), "red")
    square.rectangle((40, 40, 160, 160), "blue")
    triangle.regular_polygon((100, 110, 80), 3, fill="green")
    return drawn


def test_the_names_alone_tell_drawn_pictures_apart(vectors, clip, drawn):
    features = CnnBackbone(clip).embed(drawn)

    assert np.linalg.norm(vectors, axis=1) == pytest.approx([1] * 4)
    scores = NamePrior.fit(vectors, features).scores(features)
    np.testing.assert_array_equal(scores > 0, np.eye(3, dtype=bool))


def test_the_large_backbone_reads_names_in_other_languages(large, drawn):
    names = ["Roter_Kreis", "青い四角", "зелёный треугольник"]
    vectors = name_vectors(BackboneSpec("large"), [texts_for(name) for name in names])
    features = large.embed(drawn)
    scores = NamePrior.fit(vectors, features).scores(features)
    np.testing.assert_array_equal(scores > 0, np.eye(3, dtype=bool))


def test_a_name_is_put_into_phrases_and_a_prompt_is_taken_as_it_is():
    assert texts_for("wet_{road}")[:2] == ["a photo of wet {road}", "a wet {road} scene"]
    assert texts_for("type A", "a flooded_street") == ["a flooded_street"]


def test_only_new_texts_need_the_tower_and_no_text_depends_on_another(vectors, store, monkeypatch):
    asked, encode = [], text_tower.encode
    monkeypatch.setattr(text_tower, "encode", lambda *a: asked.append(a[1]) or encode(*a))
    again = name_vectors(BackboneSpec("default"), [texts_for(NAMES[1])], store)
    np.testing.assert_array_equal(again, vectors[[1, 3]])
    assert asked == []

    too_long = "雪 " * 100
    found = name_vectors(BackboneSpec("default"), [[too_long], ["A  photo"]], store)
    assert asked == [["A  photo", too_long]]
    np.testing.assert_allclose(found[1], vectors[3], atol=1e-5)


def test_without_a_text_tower_there_are_no_vectors(clip, tmp_path):
    save_file({"head.pos_embed": clip.network.head.pos_embed.data}, tmp_path / "images-only")
    for choice in (
        BackboneSpec("fast"),
        BackboneSpec("sky"),
        BackboneSpec("default", tmp_path / "images-only"),
    ):
        assert name_vectors(choice, [["fog"]]) is None
