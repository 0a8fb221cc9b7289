"""From an image's history to its labels and disputes: a pure function of record and time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from annotator.crowd.record import consensus
from annotator.crowd.record.history import AttributeHistory, History, Imported
from annotator.project.settings import Settings
from db.vocabulary import DISPUTED, AttributeStatus, ImageState, Source

EXTRA_RATERS_WAIT = timedelta(days=1)
DISCUSSION_WAIT = timedelta(days=3)
REPORTS_TO_SET_ASIDE = 2  # so that one rater cannot veto an image


@dataclass(frozen=True)
class Verdict:
    """Where one attribute stands. Only a settled one has a label and a source."""

    standing: AttributeStatus
    raters: int
    strength: float | None
    variance: float | None
    label: bool | None = None
    source: Source | None = None


@dataclass(frozen=True)
class Outcome:
    verdicts: dict[int, Verdict]  # by attribute id, without those that the image is spared
    state: ImageState
    ratings_needed: int
    due_at: datetime | None  # when the outcome changes even if nobody acts


def resolve(
    history: History, attribute_ids: Sequence[int], settings: Settings, now: datetime
) -> Outcome:
    every = {key: _verdict(history.attributes[key], settings, now) for key in attribute_ids}
    verdicts = {
        key: verdict
        for key, verdict in every.items()
        if not (history.attributes[key].waived and verdict.standing is AttributeStatus.RATING)
    } or every

    wanted, deadlines = [0], []
    for key, verdict in verdicts.items():
        past = history.attributes[key]
        if verdict.standing is AttributeStatus.RATING and history.queued:
            wanted.append(settings.raters - verdict.raters)
        elif verdict.standing is AttributeStatus.EXTRA_RATERS and past.extra_raters:
            wanted.append(past.extra_raters.target - verdict.raters)
            deadlines.append(past.extra_raters.asked_at + EXTRA_RATERS_WAIT)
        elif verdict.standing is AttributeStatus.DISCUSSION and past.discussion:
            deadlines.append(past.discussion.opened_at + DISCUSSION_WAIT)

    standings = {verdict.standing for verdict in verdicts.values()}
    if history.set_aside or len(history.reported_by) >= min(REPORTS_TO_SET_ASIDE, settings.raters):
        state, wanted = ImageState.UNUSABLE, [0]
    elif standings == {AttributeStatus.SETTLED}:
        state = ImageState.FINISHED
    elif standings.intersection(DISPUTED):
        state = ImageState.DISPUTED
    else:
        state = ImageState.OPEN if history.queued else ImageState.POOL
    return Outcome(verdicts, state, max(wanted), min(deadlines, default=None))


def is_running(past: AttributeHistory, now: datetime) -> bool:
    """Whether a discussion was opened, and has been neither judged nor timed out."""
    talk = past.discussion
    return talk is not None and not talk.judged and now < talk.opened_at + DISCUSSION_WAIT


def is_wanted(past: AttributeHistory, settings: Settings, now: datetime) -> bool:
    """Whether an attribute lacks raters, and the image has not been spared it."""
    return not past.waived and _verdict(past, settings, now).standing is AttributeStatus.RATING


def outranks_imports(past: AttributeHistory, settings: Settings, now: datetime) -> Verdict | None:
    """Where the attribute stands, if a label that was imported now would change nothing."""
    verdict = _verdict(replace(past, imported=Imported(True, None)), settings, now)
    return None if verdict.source is Source.IMPORTED else verdict


def _verdict(past: AttributeHistory, settings: Settings, now: datetime) -> Verdict:
    """An admin's decision comes first, then the crowd, then an imported label, then the model."""
    votes = list(past.current.values())
    figures = len(votes), consensus.mean(votes), consensus.variance(votes)

    if past.decision is not None:
        return Verdict(AttributeStatus.SETTLED, *figures, past.decision, Source.ADMIN)
    if len(votes) >= settings.raters:
        match _crowd_says(past, settings, now):
            case Source() as source:
                return Verdict(AttributeStatus.SETTLED, *figures, consensus.is_label(votes), source)
            case standing:
                return Verdict(standing, *figures)
    if past.settled_early and votes:
        return Verdict(AttributeStatus.SETTLED, *figures, consensus.is_label(votes), Source.ADMIN)
    if past.imported and not past.audited:
        label, millionths = past.imported
        strength = None if millionths is None else millionths / consensus.FULL
        return Verdict(AttributeStatus.SETTLED, 0, strength, None, label, Source.IMPORTED)
    # One rating is enough to oust the model: the crowd finishes what it has started.
    if past.model is not None and not votes and not past.reopened:
        label = consensus.is_label([past.model])
        return Verdict(
            AttributeStatus.SETTLED, 0, past.model / consensus.FULL, None, label, Source.MODEL
        )
    return Verdict(AttributeStatus.RATING, *figures)


def _crowd_says(
    past: AttributeHistory, settings: Settings, now: datetime
) -> Source | AttributeStatus:
    """How a fully rated attribute was settled, or which step of a dispute it is at."""
    rule = consensus.VarianceRule(settings.variance_threshold, settings.variance_alone)

    def disputed(votes: Sequence[int]) -> bool:
        return settings.raters > 1 and consensus.needs_discussion(votes, rule)

    current, blind = list(past.current.values()), list(past.blind.values())
    fails, extra, talk = disputed(current), past.extra_raters, past.discussion

    # A step runs its course even if the check passes halfway. Otherwise whoever happened to
    # answer first would end it, and the rest would not be heard.
    awaited = extra and len(current) < extra.target and now < extra.asked_at + EXTRA_RATERS_WAIT
    if awaited and not talk and (fails or disputed(blind[: settings.raters])):
        return AttributeStatus.EXTRA_RATERS
    if talk and is_running(past, now):
        contested = not settings.accept_undiscussed and (fails or disputed(blind))
        if contested or talk.on_request:
            return AttributeStatus.DISCUSSION
    if not fails:
        return Source.DISCUSSION if past.revised else Source.CROWD
    if settings.accept_undiscussed:
        return Source.UNDISCUSSED
    return AttributeStatus.NEEDS_DECISION if talk else AttributeStatus.DISCUSSION
