"""SQL that tells a rater's visits to an image from changes to what they said on one.

A visit is a rating that gives an attribute which its rater had not yet rated on that image. It is
the unit of the budget, of quotas and of pay.
"""

from sqlalchemy import ColumnElement, ScalarSelect, Select, case, exists, func, select
from sqlalchemy.orm import aliased

from db.tables import Rating, Strength

_EARLIER = aliased(Rating)


def new_strengths(*, apart: bool = False) -> ColumnElement[int]:
    """A column beside `Rating`: how many attributes its rater gives this image for the first time.

    With `apart`, imported ratings and those at the desk take no account of each other.
    """
    own = select(func.count()).where(Strength.rating_id == Rating.id).correlate(Rating)
    return own.where(~exists(_gave_the_attribute(apart))).scalar_subquery()


def is_visit(*, apart: bool = False) -> ColumnElement[bool]:
    """A condition on `Rating`: it is a visit, and no mere change."""
    # The first term is the cheap one, and settles it for most ratings.
    return ~exists(_earlier(apart)) | (new_strengths(apart=apart) > 0)


def visit_id(*, apart: bool = False) -> ColumnElement[int]:
    """A column beside `Rating`: its own id, or for a change that of the visit which it changes."""
    changed: ScalarSelect[int] = (
        _gave_the_attribute(apart)
        .with_only_columns(func.min(_EARLIER.id))
        .where(Strength.rating_id == Rating.id)
        .correlate(None)
        .correlate(Rating)
        .scalar_subquery()
    )
    return case((is_visit(apart=apart), Rating.id), else_=changed)


def _earlier(apart: bool) -> Select[int]:
    """The ratings that the rater of `Rating` gave its image before."""
    same = (_EARLIER.image_id == Rating.image_id) & (_EARLIER.user_id == Rating.user_id)
    earlier = select(_EARLIER.id).where(same, _EARLIER.id < Rating.id).correlate(Rating)
    return earlier.where(_EARLIER.imported == Rating.imported) if apart else earlier


def _gave_the_attribute(apart: bool) -> Select[int]:
    """Those of them that have the attribute of `Strength`."""
    given = aliased(Strength)
    both = (given.rating_id == _EARLIER.id) & (given.attribute_id == Strength.attribute_id)
    return _earlier(apart).where(both).correlate(Strength)
