"""All that an admin can know about one image: where it stands, and how it got there, in words."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import groupby

from sqlalchemy import select
from sqlalchemy.orm import Session

from annotator.attributes import load_attributes
from annotator.catalogue import require_image
from annotator.crowd import disputes, permissions, rules, state
from annotator.crowd.audits.frozen import thaw
from annotator.crowd.history import History, load_history
from annotator.project import Project
from annotator.settings import load_settings
from annotator.text import counted
from db.tables import (
    Attribute,
    Audit,
    AuditImage,
    AuditStep,
    Consensus,
    Event,
    Image,
    ImageName,
    ImportedLabel,
    Rating,
    Reference,
    ReferenceStrength,
    Strength,
    User,
)
from db.vocabulary import EventKind, ImageState, Source, Split, Stage, Standing

Names = Mapping[int, str]  # of attributes, by id

_WORDS = {
    EventKind.SKIPPED: "skipped it.",
    EventKind.REPORTED_UNUSABLE: "reported it as unusable: {text}",
    EventKind.PRACTISED: "was given it for practice.",
    EventKind.COMMENTED: "commented: {text}",
    EventKind.SET_ASIDE: "set it aside as unusable.",
    EventKind.RESTORED: "restored it.",
    EventKind.EXTRA_RATERS_ASKED: (
        "A dispute called for extra raters. With those at hand, that makes {raters} in all."
    ),
    EventKind.DISCUSSION_OPENED: "Discussion of {attributes} opened.",
    EventKind.SPREAD_SEEN: "saw the ratings of {attributes}.",
    EventKind.JUDGED: "Discussion of {attributes} ended, with nobody left to answer.",
    EventKind.DISPUTE_LAPSED: "Discussion of {attributes} ended early, as it was no longer needed.",
    EventKind.DECIDED: "decided {labels}.",
    EventKind.SETTLED_EARLY: "settled {attributes} with the ratings so far.",
    EventKind.REOPENED: "reopened {attributes}.",
    EventKind.WAIVED: "Added later, and not asked of this image: {attributes}.",
    EventKind.REQUIRED: "Reopened for {attributes} alone.",
    EventKind.EXCLUDED: "was excluded, so their ratings stopped counting.",
    EventKind.INCLUDED: "was taken back in, so their ratings count again.",
}
_UNATTRIBUTED = {
    EventKind.SET_ASIDE: "Set aside, as its linked original was missing or changed.",
    EventKind.RESTORED: "Restored, as its original was found.",
}
_UNKNOWN_TIME = datetime.min.replace(tzinfo=UTC)


@dataclass(frozen=True)
class Entry:
    at: datetime | None  # unknown for most imported ratings, which then come first
    who: User | None  # nobody, for what follows from the rules or from an import of labels
    text: str  # a sentence, or the rest of one that starts with their name


@dataclass(frozen=True)
class RaterStrengths:
    """One rater's latest strengths at each stage, by attribute id."""

    rater: User
    blind: dict[int, float]
    revised: dict[int, float]


@dataclass(frozen=True)
class AttributeState:
    attribute: Attribute
    consensus: Consensus | None
    waived: bool
    own_strength: float | None  # the admin's, for gold or an example

    @property
    def by_model(self) -> bool:
        return self.consensus is not None and self.consensus.source is Source.MODEL

    @property
    def can_reopen(self) -> bool:
        cell = self.consensus
        if cell is None:
            return self.waived
        return cell.standing in (Standing.SETTLED, Standing.NEEDS_DECISION)

    @property
    def suggested_strength(self) -> float | None:
        """What a form for gold may start from: the present strength, unless it undoes a label.

        The model's is never offered, or its guess would come to pass for an admin's word.
        """
        cell = self.consensus
        strength = self.own_strength
        if strength is None and cell and cell.strength is not None and not self.by_model:
            strength = round(cell.strength, 3)
        if strength is None or cell is None or cell.label is None:
            return strength
        return strength if rules.is_label([rules.to_millionths(strength)]) == cell.label else None


@dataclass(frozen=True)
class Timeline:
    image: Image
    files: list[str]
    reference: Reference | None
    attributes: list[AttributeState]
    raters: list[RaterStrengths]  # excluded ones too
    why_open_again: str | None
    entries: list[Entry]


def view(project: Project, admin: User, image_id: int) -> Timeline:
    """The admin can no longer rate blind the attributes that have ratings."""
    permissions.require_admin(admin)
    state.meet_deadlines(project)
    with project.read() as session:  # a second look need not queue for the write lock
        history = load_history(session, image_id)
        if all(admin.id in history.attributes[key].spread_seen_by for key in _rated(history)):
            return _gather(session, image_id, history)
    with project.write() as session:
        history = load_history(session, image_id)
        disputes.note_spread_seen(session, admin, image_id, history, _rated(history))
        return _gather(session, image_id, history)


def _rated(history: History) -> list[int]:
    return [key for key, past in history.attributes.items() if past.rated_by]


def _gather(session: Session, image_id: int, history: History) -> Timeline:
    image = require_image(session, image_id)
    names = {each.id: each.name for each in load_attributes(session, retired_too=True)}
    files = select(ImageName.file).filter_by(image_id=image_id).order_by(ImageName.file)
    attributes = _attribute_states(session, image_id, history)
    raters, entries = _ratings(session, image_id, names)
    entries += [*_imports(session, image_id, names), *_events(session, image_id, names)]
    entries += _audits(session, image, names)
    return Timeline(
        image,
        list(session.scalars(files)),
        session.get(Reference, image_id),
        attributes,
        raters,
        _why_open_again(session, image, attributes, history),
        sorted(entries, key=lambda entry: entry.at or _UNKNOWN_TIME),
    )


def _attribute_states(session: Session, image_id: int, history: History) -> list[AttributeState]:
    cells = {
        cell.attribute_id: cell
        for cell in session.scalars(select(Consensus).filter_by(image_id=image_id))
    }
    own = {
        row.attribute_id: row.millionths / rules.FULL
        for row in session.scalars(select(ReferenceStrength).filter_by(image_id=image_id))
    }
    return [
        AttributeState(
            each, cells.get(each.id), history.attributes[each.id].waived, own.get(each.id)
        )
        for each in load_attributes(session)
    ]


def _why_open_again(
    session: Session, image: Image, attributes: Sequence[AttributeState], history: History
) -> str | None:
    """A sentence, if an attribute would have its raters but for those who are excluded."""
    wanted, missed = load_settings(session).raters, set()
    for each in attributes:
        past = history.attributes[each.attribute.id]
        waits = each.consensus and each.consensus.standing is Standing.RATING
        if waits and len(past.rated_by) >= wanted:
            missed |= past.rated_by - past.current.keys()
    if not missed or image.state is ImageState.UNUSABLE:
        return None
    people = session.scalars(select(User.name).where(User.id.in_(missed)).order_by(User.id))
    return (
        f"This image is open again because {_listed(list(people))} "
        f"{'was' if len(missed) == 1 else 'were'} excluded, "
        f"which leaves it with fewer than {counted(wanted, 'rater')}."
    )


def _ratings(
    session: Session, image_id: int, names: Names
) -> tuple[list[RaterStrengths], list[Entry]]:
    rows = session.execute(
        select(Rating, User, Strength)
        .select_from(Rating)
        .join(User)
        .join(Strength)
        .where(Rating.image_id == image_id)
        .order_by(Rating.id, Strength.attribute_id)
    )
    raters: dict[int, RaterStrengths] = {}
    entries = []
    for (rating, user), group in groupby(rows, lambda row: (row[0], row[1])):
        given = {row.attribute_id: row.millionths / rules.FULL for *_, row in group}
        own = raters.setdefault(user.id, RaterStrengths(user, {}, {}))
        entries.append(Entry(rating.at, user, _rating_words(rating, given, own, names)))
        (own.blind if rating.stage is Stage.BLIND else own.revised).update(given)
    return list(raters.values()), entries


def _rating_words(
    rating: Rating, given: Mapping[int, float], earlier: RaterStrengths, names: Names
) -> str:
    if rating.stage is Stage.BLIND:
        before, same, other = earlier.blind, "rated", "changed their rating to"
    else:
        before, same, other = (
            earlier.blind | earlier.revised,
            "confirmed",
            "revised their rating to",
        )
    was = {
        key: f" (was {before[key]:g})" for key in given if before.get(key, given[key]) != given[key]
    }
    parts = ", ".join(f"{names[key]} {value:g}{was.get(key, '')}" for key, value in given.items())
    return f"{other if was else same} {parts}{', in an imported table' if rating.imported else ''}."


def _imports(session: Session, image_id: int, names: Names) -> Iterator[Entry]:
    query = select(ImportedLabel).filter_by(image_id=image_id).order_by(ImportedLabel.id)
    for at, labels in groupby(session.scalars(query), lambda label: label.at):
        parts = [
            _label_words(names[each.attribute_id], each.label)
            + ("" if each.millionths is None else f" ({each.millionths / rules.FULL:g})")
            for each in labels
        ]
        yield Entry(at, None, f"Labels were imported: {', '.join(parts)}.")


def _events(session: Session, image_id: int, names: Names) -> Iterator[Entry]:
    """One entry for each act, however many attributes it was about."""
    raters = select(Rating.user_id).where(Rating.image_id == image_id)
    exclusions = Event.kind.in_([EventKind.EXCLUDED, EventKind.INCLUDED])
    rows = session.execute(
        select(Event, User)
        .outerjoin(User)
        .where((Event.image_id == image_id) | (Event.user_id.in_(raters) & exclusions))
        .order_by(Event.id)
    )
    acts = groupby(rows, lambda row: (row[0].kind, row[0].at, row[0].text, row[1]))
    for (kind, at, text, user), group in acts:
        values = {names[e.attribute_id]: e.value or 0 for e, _ in group if e.attribute_id}
        template = _WORDS[kind] if user else _UNATTRIBUTED.get(kind, _WORDS[kind])
        words = template.format(
            text=text,
            attributes=_listed(list(values)),
            labels=", ".join(_label_words(name, bool(value)) for name, value in values.items()),
            raters=max(values.values(), default=0),
        )
        yield Entry(at, user, words)


def _audits(session: Session, image: Image, names: Names) -> Iterator[Entry]:
    """The model's guess shows only if it was accepted, so that an audit stays blind."""
    rows = session.execute(
        select(AuditImage, Audit, AuditStep)
        .select_from(AuditImage)
        .join(Audit)
        .join(AuditStep)
        .where(AuditImage.image_id == image.id)
        .order_by(AuditStep.id)
    )
    for (place, audit), group in groupby(rows, lambda row: (row[0], row[1])):
        steps, labelled = [step for *_, step in group], False
        if place.sampled:
            yield Entry(steps[0].at, None, "Drawn at random for an audit of the model.")
        if place.sampled or image.split is Split.TEST:
            continue
        parts = ", ".join(
            f"{_label_words(names[key], rules.is_label([value]))} ({value / rules.FULL:.3f})"
            for key, value in thaw(place.strengths, audit.attribute_ids).items()
        )
        for step in steps:
            if labelled != (labelled := place.rank < step.cut):
                accepted = f"The model's labels were accepted, where people give none: {parts}."
                withdrawn = step.why or "The model's labels were withdrawn by an admin."
                yield Entry(step.at, None, accepted if labelled else withdrawn)


def _label_words(name: str, label: bool | None) -> str:
    return f"{name} {'unset' if label is None else 'yes' if label else 'no'}"


def _listed(words: Sequence[str]) -> str:
    return f"{', '.join(words[:-1])} and {words[-1]}" if len(words) > 1 else "".join(words)
