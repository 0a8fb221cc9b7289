"""Choosing which of a deep image's values are black and white, and scaling it to 16 bits.

Few files say how much of their range is in use. `docs/images.md` lists the rules.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from annotator.images.decoding.samples import Array, Samples

FULL = 65_535

_SAMPLE_PIXELS = 1_000_000  # pixels that a range is judged by
_TAILS = (0.5, 99.5)  # percentiles
_HUGE = 1e30  # the no-data value of floats is often near their limit
_BORDER = 0.05  # if a larger share of the pixels is 65,535, that value marks no-data
_FLAT = 1 / 64  # of the range: four grey levels
_THERMAL_SPAN = 4096  # 41 degrees in hundredths of a kelvin
_ROWS_AT_ONCE = 256


@dataclass(frozen=True)
class Levelled:
    """A deep image, scaled to fill 16 bits from black to white."""

    pixels: NDArray[np.uint16]  # (H, W, 1) or (H, W, 3), opaque
    black: float  # the file's values that became 0 and 65,535
    white: float
    opacity: NDArray[np.uint8] | None  # (H, W): the alpha that was applied, on white


def levelled(samples: Samples) -> Levelled:
    """Scale samples to 16 bits, and put any transparent ones on white.

    Different integers of up to 16 bits stay different, so that nothing is lost.
    """
    values = samples.values
    black, white = _black_and_white(samples)
    white = white if white > black else black + 1
    table = _lookup_table(values, black, white) if _is_16_bits_at_most(values) else None
    opaque = 1 if samples.alpha is None else _opaque_alpha(samples.alpha, white)

    pixels = np.empty(values.shape, np.uint16)
    for top in range(0, len(values), _ROWS_AT_ONCE):
        rows = slice(top, top + _ROWS_AT_ONCE)
        part = _scaled(values[rows], black, white) if table is None else table[values[rows]]
        if samples.white_is_zero:
            part = FULL - part
        part[~_is_data(values[rows], samples.no_data).any(axis=2)] = 0
        if samples.alpha is not None:
            alpha = samples.alpha[rows, :, None] / opaque
            own = part if samples.is_premultiplied else part * alpha
            part = np.rint(own + FULL * (1 - alpha)).clip(0, FULL)
        pixels[rows] = part
    opacity = (
        None if samples.alpha is None else (_scaled(samples.alpha, 0, opaque) >> 8).astype(np.uint8)
    )
    if samples.white_is_zero:
        black, white = white, black
    return Levelled(pixels, black, white, opacity)


def _black_and_white(samples: Samples) -> tuple[float, float]:
    if samples.bits:
        return 0, 2**samples.bits - 1
    step = math.ceil(math.sqrt(samples.values[..., 0].size / _SAMPLE_PIXELS))
    sample = samples.values[::step, ::step].ravel()
    if not (sample := sample[_is_data(sample, samples.no_data)]).size:
        return 0, 1
    low, high = _range_in_use(sample)
    span = high - low
    if sample.dtype.kind == "u" and sample.itemsize == 2:
        if not (sample % 257).any() or not (sample % 256).any():  # 8 bits that were scaled up
            return 0, FULL
        white = _white_of_likely_depth(samples, sample)
        is_thermal = samples.values.shape[2] == 1 and white > 4095 and span < _THERMAL_SPAN
        is_flat = span < white * _FLAT or is_thermal
        return (low, high) if is_flat and span >= 16 and low > 2 * span else (0, white)
    if sample.dtype.kind == "f" and low > -0.05 and high < 1.05 and not 0 < span < _FLAT:
        return 0, 1
    return (0 if 0 <= low <= span else low), high


def _white_of_likely_depth(samples: Samples, sample: Array) -> int:
    """The white of the lowest bit depth that holds the data, hot pixels and no-data aside."""
    ignored = [] if samples.no_data is None else [samples.no_data]
    if np.mean(sample == FULL) > _BORDER:
        ignored.append(FULL)
    brightest = np.where(np.isin(samples.values, ignored), 0, samples.values).max(axis=2)
    # A lamp fills 2 × 2 pixels, and a hot pixel does not.
    pairs = np.minimum(brightest[1:], brightest[:-1])
    peak = np.minimum(pairs[:, 1:], pairs[:, :-1]).max(initial=0)
    peak = max(peak, np.percentile(np.where(np.isin(sample, ignored), 0, sample), 99.9))
    # Less of the range of 14 bits is more likely a dark scene in 16.
    if 0.75 * 2**14 <= peak < 2**14:
        return 2**14 - 1
    return next((2**bits - 1 for bits in (8, 10, 12) if peak < 2**bits), FULL)


def _range_in_use(values: Array) -> tuple[float, float]:
    """The least and greatest value, leaving out far outliers and an undeclared no-data value."""
    values = values.astype(np.float64)
    least, greatest = values.min(), values.max()
    inner = values[(least < values) & (values < greatest)]
    if inner.size and (inner_span := np.ptp(inner)):
        near = (inner.min() - 2 * inner_span <= values) & (values <= inner.max() + 2 * inner_span)
        values = values[near]
    low, high = np.percentile(values, _TAILS)
    margin = (high - low) / 2 or math.inf
    least, greatest = float(values.min()), float(values.max())
    return (
        least if least >= low - margin else float(low),
        greatest if greatest <= high + margin else float(high),
    )


def _is_data(values: Array, no_data: float | None) -> NDArray[np.bool_]:
    is_data: NDArray[np.bool_] = (
        np.abs(values) < _HUGE if values.dtype.kind == "f" else np.ones(values.shape, bool)
    )
    if no_data is not None and abs(no_data) < _HUGE:
        is_data &= values != no_data
    return is_data


def _is_16_bits_at_most(values: Array) -> bool:
    """Whether the values fit 16-bit integers. The type cannot tell, as Pillow widens some."""
    if values.dtype.kind == "f":
        return False
    least, greatest = int(values.min()), int(values.max())
    return greatest <= FULL if least >= 0 else least >= -(2**15) and greatest < 2**15


def _lookup_table(values: Array, black: float, white: float) -> NDArray[np.uint16]:
    """The level of each value, by index. Those beyond black or white get the outermost levels."""
    is_signed = values.min() < 0
    is_used = np.zeros(FULL + 1, bool)
    for top in range(0, len(values), _ROWS_AT_ONCE):
        is_used[values[top : top + _ROWS_AT_ONCE]] = True
    used = np.flatnonzero(is_used).astype(np.uint16)
    used = np.sort(used.view(np.int16)) if is_signed else used
    ranks = np.arange(len(used))
    rising = np.maximum.accumulate(_scaled(used, black, white) - ranks)
    table = np.zeros(FULL + 1, np.uint16)
    table[used] = rising.clip(max=FULL + 1 - len(used)) + ranks
    return table


def _scaled(values: Array, black: float, white: float) -> NDArray[np.uint16]:
    shares = (np.nan_to_num(values).astype(np.float64).clip(black, white) - black) / (white - black)
    return np.asarray(np.rint(shares * FULL), np.uint16)


def _opaque_alpha(alpha: Array, white: float) -> float:
    """The alpha of an opaque pixel. It may use as few bits as the colours do."""
    if alpha.dtype.kind != "u" or alpha.itemsize > 2:  # programs differ, from 1.0 to 32,767
        return max(float(np.nan_to_num(alpha).max()), 1)
    return int(white) if alpha.max() <= white and white in (255, 1023, 4095, 16_383) else FULL
