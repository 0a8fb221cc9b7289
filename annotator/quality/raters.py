"""What the admin needs to know about each rater, gathered in one place."""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd
from sqlalchemy import select
from sqlalchemy.orm import Session

from annotator.crowd.references import load_references
from annotator.quality import screening
from annotator.quality.screening import Flag
from annotator.quality.strengths import CELL, load_integers, load_strengths
from annotator.text import counted
from db.tables import Event, Rating, User
from db.vocabulary import EventKind, ReferenceUse, Stage


@dataclass(frozen=True)
class Bias:
    attribute: str
    bias: float  # their strength less the others' mean
    images: int


@dataclass(frozen=True)
class RaterReport:
    user: User
    images: int
    seconds: float | None  # the median per image
    correlation: float | None
    deviation: float
    gold_images: int
    gold_error: float | None  # the mean distance from the admin's strengths
    biases: list[Bias]
    flag: Flag | None

    @property
    def to_review(self) -> bool:
        return self.flag is not None and not self.user.excluded

    @property
    def why(self) -> str | None:
        """The flag, with the figure behind it."""
        if self.flag is Flag.CONSTANT:
            figure = f"the standard deviation of their strengths is {self.deviation:.3f}"
            limit = screening.MIN_DEVIATION
        elif self.flag is Flag.UNRELATED:
            figure = f"their correlation with the others' mean is {self.correlation:.3f}"
            limit = screening.MIN_CORRELATION
        else:
            return None
        return f"Over {counted(self.images, 'image')}, {figure}. Anything under {limit} is flagged."


def load_reports(session: Session, names: Mapping[int, str]) -> list[RaterReport]:
    """Everyone with a blind rating, and everyone excluded. Those to review come first."""
    compared = screening.beside_the_others(load_strengths(session))
    figures = screening.screen(compared).join([_paces(session), _gold_errors(session, compared)])
    by_rater = figures.astype(object).where(figures.notna(), None).to_dict("index")
    biases: dict[int, list[Bias]] = {}
    for rater, attribute, bias, images in screening.biases(compared).itertuples(index=False):
        biases.setdefault(rater, []).append(Bias(names[attribute], bias, images))

    reports = [
        RaterReport(
            user,
            images=int(row.get("images", 0)),
            seconds=row.get("seconds"),
            correlation=row.get("correlation"),
            deviation=row.get("deviation", 0.0),
            gold_images=int(row.get("gold_images") or 0),
            gold_error=row.get("gold_error"),
            biases=biases.get(user.id, []),
            flag=Flag(row["flag"]) if row.get("flag") else None,
        )
        for user in session.scalars(select(User).order_by(User.folded_name))
        if (row := by_rater.get(user.id, {})) or user.excluded
    ]
    return sorted(reports, key=lambda report: (not report.to_review, not report.user.excluded))


def _paces(session: Session) -> pd.DataFrame:
    timed = select(Rating.user_id, Rating.seconds).where(
        Rating.stage == Stage.BLIND, Rating.seconds > 0
    )
    rows = map(tuple, session.connection().execute(timed).all())
    return pd.DataFrame(rows, columns=["rater", "seconds"]).groupby("rater").median()


def _gold_errors(session: Session, compared: pd.DataFrame) -> pd.DataFrame:
    """Practice shows a rater the admin's strengths, so those images are no test of them."""
    gold = pd.DataFrame(
        [
            (reference.image.id, attribute, truth)
            for reference in load_references(session, ReferenceUse.GOLD)
            for attribute, truth in reference.strengths.items()
        ],
        columns=[*CELL, "truth"],
    ).astype({"image": int, "attribute": int, "truth": float})
    practice = select(Event.user_id.label("rater"), Event.image_id.label("image"))
    practised = load_integers(session, practice.where(Event.kind == EventKind.PRACTISED))
    rated = compared.merge(gold, on=CELL).merge(practised, how="left", indicator=True)
    tests = rated[rated["_merge"] == "left_only"]
    return (
        tests.assign(error=(tests["strength"] - tests["truth"]).abs())
        .groupby("rater")
        .agg(gold_images=("image", "nunique"), gold_error=("error", "mean"))
    )
