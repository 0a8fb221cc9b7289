"""A report on each rater: pace, agreement with the others, bias, and error on gold images."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import pandas as pd
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from annotator.base.text import counted
from annotator.crowd.desk.gold_and_examples import load_references
from annotator.project import Project
from annotator.quality import rater_statistics
from annotator.quality.rater_statistics import Flag
from annotator.quality.strengths import CELL, load_strengths, load_table
from db.tables import Event, Rating, User
from db.vocabulary import EventKind, ReferenceUse, Stage


class Bias(NamedTuple):
    bias: float  # their strength less the others' mean
    images: int


@dataclass(frozen=True)
class RaterFigures:
    """One rater's statistics. A screening stores them as JSON, under these fields' names."""

    images: int = 0
    seconds: float | None = None  # the median per image
    correlation: float | None = None
    deviation: float = 0.0
    gold_images: int = 0
    gold_error: float | None = None  # the mean distance from the admin's strengths
    biases: dict[int, Bias] = field(default_factory=dict)  # by attribute id
    flag: Flag | None = None

    @property
    def why(self) -> str | None:
        """A sentence that gives the figure behind the flag, or None without a flag."""
        if self.flag is Flag.CONSTANT:
            figure = f"the standard deviation of their strengths is {self.deviation:.3f}"
            limit = rater_statistics.MIN_DEVIATION
        elif self.flag is Flag.UNRELATED:
            figure = f"their correlation with the others' mean is {self.correlation:.3f}"
            limit = rater_statistics.MIN_CORRELATION
        else:
            return None
        return f"Over {counted(self.images, 'image')}, {figure}. Anything under {limit} is flagged."


@dataclass(frozen=True)
class RaterReport:
    user: User
    figures: RaterFigures

    @property
    def to_review(self) -> bool:
        return self.figures.flag is not None and not self.user.excluded


def load_reports(session: Session, figures: Mapping[int, RaterFigures]) -> list[RaterReport]:
    """A report for each rater who has figures or is excluded. Those to review come first."""
    reports = [
        RaterReport(user, figures.get(user.id, RaterFigures()))
        for user in session.scalars(select(User).order_by(User.folded_name))
        if user.id in figures or user.excluded
    ]
    return sorted(reports, key=lambda report: (not report.to_review, not report.user.excluded))


def images_rated(project: Project, user: User) -> int:
    rated = select(func.count(Rating.image_id.distinct())).where(Rating.user_id == user.id)
    with project.read() as session:
        return session.scalars(rated).one()


def load_figures(session: Session, parts: Iterable[Sequence[int]]) -> dict[int, RaterFigures]:
    """Compute the figures of everyone with a blind rating of these images, by user id.

    The image ids come in `parts`, and only one part's strengths are in memory at a time.
    """
    gold, practised = _load_gold(session), _load_practised(session)
    totals, gold_errors, times = [], [], []
    for image_ids in parts:
        compared = rater_statistics.with_others_mean(load_strengths(session, image_ids))
        totals.append(rater_statistics.totals(compared))
        gold_errors.append(_gold_errors(compared, gold, practised))
        times.append(_load_seconds(session, image_ids))

    summed = pd.concat(totals).groupby(rater_statistics.RATER_ATTRIBUTE).sum()
    on_gold = pd.concat(gold_errors).groupby("rater")
    table = rater_statistics.screen(summed).assign(
        seconds=pd.concat(times).groupby("rater")["seconds"].median(),
        gold_images=on_gold["image"].nunique(),
        gold_error=on_gold["error"].mean(),
    )
    biases: defaultdict[int, dict[int, Bias]] = defaultdict(dict)
    for rater, attribute, *bias in rater_statistics.biases(summed).itertuples(index=False):
        biases[rater][attribute] = Bias(*bias)

    rows = table.astype(object).where(table.notna(), None).to_dict("records")
    return {
        rater: RaterFigures(
            images=int(row["images"]),
            seconds=row["seconds"],
            correlation=row["correlation"],
            deviation=row["deviation"],
            gold_images=int(row["gold_images"] or 0),
            gold_error=row["gold_error"],
            biases=biases[rater],
            flag=Flag(row["flag"]) if row["flag"] else None,
        )
        for rater, row in zip(table.index.tolist(), rows, strict=True)
    }


def _load_seconds(session: Session, image_ids: Sequence[int]) -> pd.DataFrame:
    timed = select(Rating.user_id, Rating.seconds).where(
        Rating.image_id.in_(image_ids), Rating.stage == Stage.BLIND, Rating.seconds > 0
    )
    rows = map(tuple, session.connection().execute(timed).all())
    return pd.DataFrame(rows, columns=["rater", "seconds"]).astype({"rater": int, "seconds": float})


def _load_gold(session: Session) -> pd.DataFrame:
    return pd.DataFrame(
        [
            (reference.image.id, attribute, truth)
            for reference in load_references(session, ReferenceUse.GOLD)
            for attribute, truth in reference.strengths.items()
        ],
        columns=[*CELL, "truth"],
    ).astype({"image": int, "attribute": int, "truth": float})


def _load_practised(session: Session) -> pd.DataFrame:
    practice = select(Event.user_id.label("rater"), Event.image_id.label("image"))
    return load_table(session, practice.where(Event.kind == EventKind.PRACTISED))


def _gold_errors(
    compared: pd.DataFrame, gold: pd.DataFrame, practised: pd.DataFrame
) -> pd.DataFrame:
    """The error of each strength given on a gold image.

    Practice shows a rater the admin's strengths, so the images that they practised on are left out.
    """
    rated = compared.merge(gold, on=CELL).merge(practised, how="left", indicator=True)
    tests = rated[rated["_merge"] == "left_only"]
    return tests[["rater", "image"]].assign(error=(tests["strength"] - tests["truth"]).abs())
