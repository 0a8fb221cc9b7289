"""Finds the sky: what is smooth, bright, not green, and joined to the top edge."""

import cv2
import numpy as np
from cv2.typing import MatLike
from numpy.typing import NDArray
from scipy import ndimage

# In levels of 255, for images of about 224 pixels a side.
DARKEST = 70
GREENEST = 8
STEEPEST = 4.0  # per pixel
TOP_ROWS = 8  # reaches past a frame or a caption
NARROWEST = 5
SMALLEST_SHARE = 0.01


def find_sky(rgb: NDArray[np.uint8]) -> NDArray[np.bool_]:
    """The (H, W) mask of the sky in (H, W, 3) pixels. All false where there is no sky."""
    blurred = cv2.GaussianBlur(rgb.astype(np.float32), (5, 5), 0)
    red, green, blue = cv2.split(blurred)
    warm_or_blue = np.maximum(red, blue)
    slope = np.maximum.reduce([gradient_magnitude(channel) for channel in (red, blue)])
    likely = (slope < STEEPEST) & (warm_or_blue > DARKEST) & (green - warm_or_blue < GREENEST)

    # Opening cuts the thin bridges by which the sky would leak through a faint horizon.
    brush = np.ones((NARROWEST, NARROWEST), np.uint8)
    opened = cv2.morphologyEx(likely.astype(np.uint8), cv2.MORPH_OPEN, brush)
    regions = cv2.connectedComponents(opened, connectivity=4)[1].astype(np.intp)
    sizes = np.bincount(regions.ravel())
    is_sky = np.zeros(len(sizes), bool)
    is_sky[regions[:TOP_ROWS]] = True
    is_sky &= sizes >= SMALLEST_SHARE * regions.size
    is_sky[0] = False  # all that was not likely

    # A cloud has edges, so it leaves a hole, or a notch in the top edge.
    roofed = np.vstack([np.ones((1, rgb.shape[1]), bool), is_sky[regions]])
    return np.asarray(ndimage.binary_fill_holes(roofed)[1:] & (warm_or_blue > DARKEST))


def gradient_magnitude(channel: MatLike) -> NDArray[np.float32]:
    """The (H, W) magnitude of a channel's gradient, in grey levels per pixel."""
    across, down = (cv2.Sobel(channel, cv2.CV_32F, x, 1 - x, scale=1 / 8) for x in (1, 0))
    return np.asarray(cv2.magnitude(across, down), np.float32)
