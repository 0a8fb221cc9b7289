"""From an image's history to its labels and disputes: a pure function of record and time."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from annotator.crowd import rules
from annotator.crowd.history import AttributeHistory, History
from annotator.settings import Settings
from db.vocabulary import DISPUTED, ImageState, Source, Standing

EXTRA_RATERS_WAIT = timedelta(days=1)
DISCUSSION_WAIT = timedelta(days=3)


@dataclass(frozen=True)
class Verdict:
    """Where one attribute stands. Only a settled one has a label and a source."""

    standing: Standing
    raters: int
    strength: float | None
    variance: float | None
    label: bool | None = None
    source: Source | None = None


@dataclass(frozen=True)
class Outcome:
    verdicts: dict[int, Verdict]  # by attribute id
    state: ImageState
    ratings_needed: int
    due_at: datetime | None  # when the outcome changes even if nobody acts


def resolve(
    history: History, attribute_ids: Sequence[int], settings: Settings, queued: bool, now: datetime
) -> Outcome:
    """What `history` amounts to. `queued` says whether a round has taken the image in."""
    extra_wanted = _extra_raters_wanted(history, now)
    verdicts = {
        attribute_id: _verdict(
            history.attributes[attribute_id], settings, history.settled_early, extra_wanted > 0, now
        )
        for attribute_id in attribute_ids
    }
    if history.set_aside:
        return Outcome(verdicts, ImageState.UNUSABLE, 0, None)

    wanted, deadlines = [0], []
    for attribute_id, verdict in verdicts.items():
        opened_at = history.attributes[attribute_id].discussion_opened_at
        if verdict.standing is Standing.RATING and queued:
            wanted.append(settings.raters - verdict.raters)
        elif verdict.standing is Standing.EXTRA_RATERS and history.extra_raters:
            wanted.append(extra_wanted)
            deadlines.append(history.extra_raters.asked_at + EXTRA_RATERS_WAIT)
        elif verdict.standing is Standing.DISCUSSION and opened_at:
            deadlines.append(opened_at + DISCUSSION_WAIT)

    standings = {verdict.standing for verdict in verdicts.values()}
    if standings == {Standing.SETTLED}:
        state = ImageState.FINISHED
    elif standings.intersection(DISPUTED):
        state = ImageState.DISPUTED
    else:
        state = ImageState.OPEN if queued else ImageState.POOL
    return Outcome(verdicts, state, max(wanted), min(deadlines, default=None))


def _extra_raters_wanted(history: History, now: datetime) -> int:
    extra = history.extra_raters
    if extra is None or now >= extra.asked_at + EXTRA_RATERS_WAIT:
        return 0
    return max(0, extra.target - len(history.raters))


def _verdict(
    past: AttributeHistory,
    settings: Settings,
    settled_early: bool,
    awaits_extra_raters: bool,
    now: datetime,
) -> Verdict:
    """An admin's decision comes first, then the crowd, then an imported label."""
    votes = list(past.current.values())
    figures = len(votes), rules.mean(votes), rules.variance(votes)

    if past.decision is not None:
        return Verdict(Standing.SETTLED, *figures, past.decision, Source.ADMIN)
    if len(votes) >= settings.raters:
        match _crowd_says(past, settings, awaits_extra_raters, now):
            case Source() as source:
                return Verdict(Standing.SETTLED, *figures, rules.is_label(votes), source)
            case standing:
                return Verdict(standing, *figures)
    if settled_early and votes:
        return Verdict(Standing.SETTLED, *figures, rules.is_label(votes), Source.ADMIN)
    if past.imported:
        label, millionths = past.imported
        strength = None if millionths is None else millionths / rules.FULL
        return Verdict(Standing.SETTLED, 0, strength, None, label, Source.IMPORTED)
    return Verdict(Standing.RATING, *figures)


def _crowd_says(
    past: AttributeHistory, settings: Settings, awaits_extra_raters: bool, now: datetime
) -> Source | Standing:
    """How a fully rated attribute was settled, or which step of a dispute it is at."""
    rule = rules.VarianceRule(settings.variance_threshold, settings.variance_alone)

    def disputed(votes: Sequence[int]) -> bool:
        return settings.raters > 1 and rules.needs_discussion(votes, rule)

    blind = list(past.blind.values())
    fails = disputed(list(past.current.values()))
    opened_at = past.discussion_opened_at

    # A step runs its course even if the check passes halfway. Otherwise whoever happened to
    # answer first would end it, and the rest would not be heard.
    if awaits_extra_raters and not opened_at and (fails or disputed(blind[: settings.raters])):
        return Standing.EXTRA_RATERS
    if settings.accept_undiscussed:
        if fails:
            return Source.UNDISCUSSED
    elif opened_at:
        if not past.judged and now < opened_at + DISCUSSION_WAIT and (fails or disputed(blind)):
            return Standing.DISCUSSION
        if fails:
            return Standing.NEEDS_DECISION
    elif fails:
        return Standing.DISCUSSION
    return Source.DISCUSSION if past.revised else Source.CROWD
