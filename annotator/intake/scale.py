"""The scale that a table's numbers are on, and its linear map onto strengths."""

from dataclasses import dataclass

from annotator.errors import FivefoldError


@dataclass(frozen=True)
class Scale:
    low: float = 0
    high: float = 1

    def strength(self, value: float) -> float:
        return (value - self.low) / (self.high - self.low)


def read_scale(typed: str) -> Scale:
    try:
        low, high = map(float, (typed.strip() or "0:1").split(":"))
    except ValueError:
        low = high = 0
    if low == high:
        raise FivefoldError("Write the scale as its lowest and highest value, such as 0:10.")
    return Scale(low, high)
