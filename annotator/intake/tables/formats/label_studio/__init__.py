"""Reading Label Studio's JSON export, as a table with a row for each annotation of an image.

`tasks` parses the file, `controls` turns answers into cells, and `targets` finds their image.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from annotator.intake.tables.formats.label_studio import targets, tasks
from annotator.intake.tables.formats.label_studio.controls import Controls
from annotator.intake.tables.headers import Wanted
from annotator.intake.tables.messages import refusal
from annotator.intake.tables.raw_table import Grid, check_size
from annotator.intake.tables.scale import Scales


@contextmanager
def read(path: Path, wanted: Wanted, scales: Scales) -> Iterator[Grid]:
    exported = tasks.load(path)
    standing, notes = tasks.standing(exported)
    if notes and not standing:
        raise refusal(path.name, " ".join(["no annotation is left to import.", *notes]))
    check_size(path.name, len(standing))
    controls = Controls([annotation for _, annotation in standing], exported, wanted.attributes)
    controls.check(path.name, scales)
    about = ["rater", "time", "seconds"] if wanted.ratings else []

    rows = [
        (task, annotation, answered)
        for task, annotation in standing
        for answered in targets.by_image(path.name, task, annotation, controls.is_used)
    ]

    def cells(annotation: tasks.Annotation, answered: targets.Answered) -> list[str]:
        seconds = "" if annotation.lead_time is None else str(annotation.lead_time)
        who = [annotation.rater, annotation.updated_at or "", seconds] if about else []
        return [answered.address, *who, *controls.cells(annotation, answered)]

    def place(number: int) -> str:
        task, annotation, _ = rows[number]
        return f"task {task.id}" + (f", annotation {annotation.id}" if annotation.id else "")

    records = [cells(*row[1:]) for row in rows]  # before the notes, which count them
    yield Grid(
        (0, ["file", *about, *controls.attributes]),
        enumerate(records),
        len(rows),
        "A Label Studio export, with a row for each annotation.",
        place,
        notes + controls.notes(),
        from_label_studio=True,
    )
