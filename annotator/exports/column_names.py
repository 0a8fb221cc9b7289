"""Naming the columns that stand for an attribute, so that none takes another's name."""

from collections.abc import Collection
from itertools import chain, count

from annotator.base.text import fold


def source_column(attribute: str, attributes: Collection[str]) -> str:
    """The dataset's column of an attribute's sources: `sunny_source`, unless that is taken.

    "light" and "light source" are both good attributes. The first then gets `light_source_2`.
    """
    taken, name = set(map(fold, attributes)), f"{attribute}_source"
    names = chain([name], (f"{name}_{number}" for number in count(2)))
    return next(each for each in names if fold(each) not in taken)
