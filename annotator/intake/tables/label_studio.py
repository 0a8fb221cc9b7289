"""Reading Label Studio's JSON export, as a table with a row for each annotation."""

import json
import mimetypes
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from annotator.intake.tables.cells import listed, quoted
from annotator.intake.tables.grid import Grid, check_size, refusal
from annotator.intake.tables.headers import Wanted
from annotator.intake.tables.scale import Scales
from annotator.text import counted, fold

MAX_BYTES = 200 * 10**6  # it is parsed in memory

_KINDS = ("number", "rating", "choices")


@dataclass(slots=True)
class _Result:
    type: str
    from_name: str = ""  # the control; a relation between regions has none
    to_name: str = ""
    value: dict[str, Any] | None = None

    @property
    def answers(self) -> list[str] | None:
        """None for another kind of control, and for an answer about a region of the image."""
        if self.type not in _KINDS or self.value is None or self.value.keys() != {self.type}:
            return None
        given = self.value[self.type]
        answers = given if isinstance(given, list) else [given]
        return ["" if answer is None else str(answer) for answer in answers]


@dataclass(slots=True)
class _Person:
    id: int


@dataclass(slots=True)
class _Annotation:
    result: list[_Result]
    id: int | None = None
    completed_by: int | str | _Person | None = None
    was_cancelled: bool = False
    updated_at: str | None = None
    lead_time: float | None = None

    @property
    def rater(self) -> str:
        who = self.completed_by
        if who is None:
            return ""
        return f"Label Studio {who.id if isinstance(who, _Person) else who}"


@dataclass(slots=True)
class _Task:
    id: int
    data: dict[str, Any]
    annotations: list[_Annotation]


_TASKS = TypeAdapter(list[_Task])


@contextmanager
def read(path: Path, wanted: Wanted, scales: Scales) -> Iterator[Grid]:
    rows, notes = _standing(_load(path))
    check_size(path.name, len(rows))
    controls = _Controls([annotation for _, annotation in rows], wanted.attributes)
    controls.check(path.name, scales)
    about = ["rater", "time", "seconds"] if wanted.ratings else []

    def cells(task: _Task, annotation: _Annotation) -> list[str]:
        seconds = "" if annotation.lead_time is None else str(annotation.lead_time)
        who = [annotation.rater, annotation.updated_at or "", seconds] if about else []
        return [_address(path, task, annotation), *who, *controls.cells(annotation)]

    def place(number: int) -> str:
        task, annotation = rows[number]
        return f"task {task.id}" + (f", annotation {annotation.id}" if annotation.id else "")

    yield Grid(
        (0, ["file", *about, *controls.attributes]),
        enumerate(cells(*row) for row in rows),
        len(rows),
        "A Label Studio export, with a row for each annotation.",
        place,
        notes + controls.notes(),
        from_label_studio=True,
    )


def _load(path: Path) -> list[_Task]:
    if path.stat().st_size > MAX_BYTES:
        raise refusal(
            path.name, f"JSON can have {MAX_BYTES // 10**6} MB at most. Export the tasks in parts."
        )
    try:
        return _TASKS.validate_python(json.loads(path.read_bytes()))
    except ValidationError as error:
        first = error.errors()[0]
        where = "".join(f"[{p}]" if isinstance(p, int) else f".{p}" for p in first["loc"])
        raise refusal(
            path.name,
            f"it is not Label Studio's list of tasks (at {where or 'the top'}: {first['msg']}). "
            "Export the project as JSON, not as JSON-MIN.",
        ) from None
    except (ValueError, RecursionError) as error:
        raise refusal(path.name, f"it is not JSON ({error}). Export it again.") from None


def _standing(tasks: Sequence[_Task]) -> tuple[list[tuple[_Task, _Annotation]], list[str]]:
    """Each account's last annotation of each task, and notes on the others."""
    rows: list[tuple[_Task, _Annotation]] = []
    cancelled = superseded = 0
    for task in tasks:
        made = [annotation for annotation in task.annotations if not annotation.was_cancelled]
        made.sort(key=lambda annotation: (annotation.updated_at or "", annotation.id or 0))
        latest = {annotation.rater or n: annotation for n, annotation in enumerate(made)}
        rows += ((task, annotation) for annotation in latest.values())
        cancelled += len(task.annotations) - len(made)
        superseded += len(made) - len(latest)
    notes = [f"Passed over {counted(cancelled, 'cancelled annotation')}."] if cancelled else []
    if superseded:
        notes.append(
            f"Passed over {counted(superseded, 'earlier annotation')}: "
            "of one account's annotations of a task, the last counts."
        )
    return rows, notes


def _address(path: Path, task: _Task, annotation: _Annotation) -> str:
    """The export does not say which field is shown, so it has to be plain from the data."""
    texts = {key: value for key, value in task.data.items() if isinstance(value, str)}
    images = {key for key, text in texts.items() if _looks_like_an_image(text)}
    targets = {result.to_name for result in annotation.result if result.answers}
    for keys in (targets & images, images, texts.keys() & {"image"}, set(texts)):
        if len(keys) == 1:
            return texts[keys.pop()]
    raise refusal(
        f"{path.name}, task {task.id}",
        f"it is unclear which field of its data is the image: {listed(list(task.data)) or 'none'}. "
        'Tasks need one image each, in a field called "image".',
    )


def _looks_like_an_image(text: str) -> bool:
    kinds = (mimetypes.guess_type(f"x.{part.rpartition('.')[2]}")[0] for part in text.split("?"))
    return any(kind and kind.startswith("image/") for kind in kinds)


class _Controls:
    """Which controls answer for which attributes.

    A control that is named after an attribute gives its strength. Any other list of choices
    gives yes or no for the attributes on it. The export leaves out the labelling interface, so an
    attribute is known to be on a list only once somebody has chosen it there.
    """

    def __init__(self, annotations: Sequence[_Annotation], attributes: frozenset[str]) -> None:
        self._kinds: dict[str, str] = {}  # by attribute
        chosen: defaultdict[str, set[str]] = defaultdict(set)  # by control
        answered: Counter[str] = Counter()
        for result in (result for annotation in annotations for result in annotation.result):
            control, answers = fold(result.from_name), result.answers
            answered[control] += 1
            if answers is not None and control in attributes:
                self._kinds[control] = result.type
            elif answers and result.type == "choices":
                chosen[control].update(map(fold, answers))
        open_attributes = attributes - self._kinds.keys()
        self._lists = {c: sorted(on) for c in chosen if (on := chosen[c] & open_attributes)}
        self._unused = sorted(answered.keys() - self._kinds.keys() - self._lists.keys() - {""})
        self._unanswered = {c: len(annotations) - answered[c] for c in self._lists}
        self.attributes = sorted(set(self._kinds).union(*self._lists.values()))
        self._absent = sorted(attributes.difference(self.attributes))

    def check(self, name: str, scales: Scales) -> None:
        if not self.attributes:
            found = f"The annotations have {listed(self._unused)}. " if self._unused else ""
            raise refusal(
                name,
                f"no annotation has a number, rating or choice that is an attribute. {found}"
                f"Name a control or a choice after an attribute, such as {listed(self._absent)}.",
            )
        unnamed = {a: kind for a, kind in self._kinds.items() if a not in scales.named}
        stars = [attribute for attribute, kind in unnamed.items() if kind == "rating"]
        beside_numbers = "number" in unnamed.values()
        if stars and (beside_numbers or scales.general is None):
            example = f"{stars[0]}=1:5" if beside_numbers else "1:5"
            raise refusal(
                name,
                f"the export does not say out of how many stars {listed(stars)} was rated. Give "
                f'the scale, as in --scale "{example}" for five stars of which one means 0.',
            )

    def cells(self, annotation: _Annotation) -> list[str]:
        """In the order of `attributes`."""
        given: defaultdict[str, list[str]] = defaultdict(list)
        ticked: dict[str, bool] = {}
        for result in annotation.result:
            control, answers = fold(result.from_name), result.answers
            if answers is not None:
                given[control] += answers
                for attribute in self._lists.get(control, ()):
                    ticked[attribute] = ticked.get(attribute) or attribute in map(fold, answers)
        return [
            str(ticked.get(a, "")) if a not in self._kinds else " and ".join(given[a])
            for a in self.attributes
        ]

    def notes(self) -> list[str]:
        notes = []
        if self._unused:
            notes.append(
                "Passed over the controls that answer for no attribute of the whole image: "
                f"{listed(self._unused, 20)}."
            )
        for control, attributes in self._lists.items():
            note = f"Under {quoted(control)}, {listed(attributes)} count as 1 if chosen, else 0."
            if (unanswered := self._unanswered[control]) > 0:
                note += f" They are missing in {counted(unanswered, 'annotation')} with no choice."
            notes.append(note)
        if self._lists and self._absent:
            notes.append(
                f"Nobody chose {listed(self._absent)}, and the export does not say what was on "
                "offer, so that stays missing."
            )
        return notes
