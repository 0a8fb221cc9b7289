"""Changing a project's settings and attributes, with the state recomputed to match."""

import json
from collections.abc import Mapping, Sequence

from sqlalchemy import select

from annotator import clock
from annotator.attributes import checked_description, checked_names, load_attributes
from annotator.crowd import rounds, state
from annotator.errors import FivefoldError
from annotator.project import Project
from annotator.settings import load_settings, store_settings
from db.tables import Attribute, Event, Image
from db.vocabulary import EventKind, ImageState

_CONSENSUS_SETTINGS = {"raters", "variance_threshold", "variance_alone", "accept_undiscussed"}


def set_up(project: Project, attributes: Sequence[str], raters: int) -> None:
    """Finish a project that was created without attributes."""
    names = checked_names(attributes)
    with project.write() as session:
        if load_attributes(session):
            raise FivefoldError("The project is already set up.")
        store_settings(session, load_settings(session).changed(raters=raters))
        session.add_all(Attribute(name=name) for name in names)


def change_settings(project: Project, **changes: object) -> None:
    with project.write() as session:
        old = load_settings(session)
        new = old.changed(**changes)
        changed = {name: value for name, value in new if value != getattr(old, name)}
        if not changed:
            return
        store_settings(session, new)
        text = json.dumps(changed)
        session.add(Event(kind=EventKind.SETTINGS_CHANGED, at=clock.now(), text=text))
        if changed.keys() & _CONSENSUS_SETTINGS:
            touched = (Image.state != ImageState.POOL) | (Image.raters > 0)
            state.refresh(session, session.scalars(select(Image.id).where(touched)).all())
        rounds.open_started(session)


def edit_attributes(project: Project, edits: Mapping[int, tuple[str, str]]) -> None:
    """Give attributes, by id, a new name and description. Their ratings follow them."""
    with project.write() as session:
        attributes = load_attributes(session)
        wanted = [edits.get(a.id, (a.name, a.description)) for a in attributes]
        names = checked_names([name for name, _ in wanted])
        for attribute in attributes:  # so that two attributes can swap names
            attribute.name = f"\t{attribute.id}"
        session.flush()
        for attribute, name, (_, description) in zip(attributes, names, wanted, strict=True):
            attribute.name, attribute.description = name, checked_description(description)
