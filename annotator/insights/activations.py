"""Which parts of an image speak for an attribute, as veils to lay over the rest."""

import io
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image as Picture

from annotator.insights.showing import showable
from annotator.insights.stored import Activations
from annotator.project import Project
from db.tables import Image, TrainedModel

FULL_LIGHT = 0.9  # the quantile of an attribute's positive activations
OUTLINED = 0.4  # of the full light
DARKEST = 0.65
SIDE = 160  # pixels


@dataclass(frozen=True)
class Lit:
    image: Image
    file: str
    chance: float
    veil: bytes  # The model saw the image squashed, so stretch it over the whole image


def lit_images(project: Project, model: TrainedModel, column: int) -> list[Lit] | None:
    """For one of the model's attributes, from the most probable image down."""
    if (stored := Activations.load(project, model)) is None:
        return None
    image_ids = stored.image_ids[column].tolist()
    with project.read() as session:
        found = showable(session, image_ids)
    each = zip(image_ids, stored.probabilities[column], lights(stored.maps[column]), strict=True)
    return [Lit(*found[key], float(p), veil(light)) for key, p, light in each if key in found]


def lights(maps: NDArray[np.float32]) -> NDArray[np.float32]:
    """(K, H, W) activations on one scale, so that weak evidence looks weak. 1 is fully lit."""
    speaking = maps[maps > 0]
    return maps / (np.quantile(speaking, FULL_LIGHT) if speaking.size else np.float32(1))


def veil(light: NDArray[np.float32]) -> bytes:
    """A PNG that is dark where the (H, W) `light` is low, with a line around where it is high.

    Without the line, the dark parts pass for the image's own shadows.
    """
    smooth = np.asarray(Picture.fromarray(light).resize((SIDE, SIDE), Picture.Resampling.BICUBIC))
    pixels_from_line = np.abs(smooth - OUTLINED) / (np.hypot(*np.gradient(smooth)) + 1e-6)
    line = (1.2 - pixels_from_line).clip(0, 1)
    shade = DARKEST * (1 - smooth / OUTLINED).clip(0, 1)
    white_and_alpha = 255 * np.stack([line, np.maximum(line, shade)], axis=-1)
    file = io.BytesIO()
    Picture.fromarray(white_and_alpha.astype(np.uint8)).save(file, "PNG")
    return file.getvalue()
