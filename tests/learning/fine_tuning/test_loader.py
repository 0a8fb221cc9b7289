from tempfile import TemporaryFile

import numpy as np
import pytest
import torch
from PIL import Image

from learning.default_model.soft_labels import SoftLabels
from learning.features.pictures import PictureFiles
from learning.fine_tuning.loader import CropLoader


def coordinates(row):
    """Each pixel holds its own x and y, and the picture's row. Row 3 is damaged."""
    if row == 3:
        raise OSError
    y, x = np.mgrid[:256, :256]
    return Image.fromarray(np.dstack([x, y, np.full_like(x, row)]).astype(np.uint8))


@pytest.fixture
def loader():
    rows = np.arange(11, dtype=np.float32)[:, None]
    with TemporaryFile() as scratch:
        yield CropLoader(
            PictureFiles(range(11), coordinates), SoftLabels(rows, -rows), (224, 224), scratch
        )


def test_each_readable_image_comes_once_an_epoch_with_its_own_labels(loader, rng):
    batches = list(loader.batches(4, 5, torch.device("cpu"), rng))
    assert [len(batch.pixels) for batch in batches] == [4, 3, 3] * 5
    pixels, chances, weights = map(torch.cat, zip(*batches, strict=True))
    rows = pixels[:, 0, 0, 2]
    assert rows.tolist() == chances[:, 0].tolist() == (-weights[:, 0]).tolist()
    assert [sorted(epoch.tolist()) for epoch in rows.split(10)] == [[0, 1, 2, *range(4, 11)]] * 5


def test_crops_are_224_of_256_from_anywhere_and_half_are_mirrored(loader, rng):
    pixels = torch.cat([batch.pixels for batch in loader.batches(10, 30, torch.device("cpu"), rng)])
    first, last = pixels[:, 0, 0].int(), pixels[:, -1, -1].int()
    assert ((last - first)[:, :2].abs() == 223).all()
    assert set(first[:, 1].tolist()) == set(range(33))
    assert (first[:, 0] > last[:, 0]).float().mean() == pytest.approx(0.5, abs=0.1)


def test_batches_arrive_on_the_device(loader, rng):
    batch = next(loader.batches(4, 1, torch.device("meta"), rng))
    assert {tensor.device.type for tensor in batch} == {"meta"}
