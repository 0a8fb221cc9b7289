"""The steps from an empty project to a dataset, and which of them the admin should take next."""

from dataclasses import dataclass

from annotator.status import Status
from annotator.text import counted
from db.vocabulary import ImageState, Standing


@dataclass(frozen=True)
class Step:
    title: str
    detail: str
    done: bool
    page: str
    action: str


def next_steps(status: Status) -> list[Step]:
    counts = status.counts
    finished = counts.states[ImageState.FINISHED]
    complete = 0 < finished == counts.images - counts.states[ImageState.UNUSABLE]
    unfinished = max(0, counts.round_unfinished - len(status.stuck))
    round_rated = complete or (counts.round is not None and counts.round_unfinished == 0)
    retrain_due = counts.awaits_retrain or (counts.round is not None and not unfinished)

    images = f"The project has {counts.images:,}." if counts.images else "A folder, a zip or files."
    steps = [Step("Add images", images, counts.images > 0, "import", "Add images")]

    if counts.raters_per_image > 1:
        detail = (
            f"Each image needs {counts.raters_per_image}. Links and study places: {counts.raters}."
        )
        if counts.raters + 1 == counts.raters_per_image and counts.idle_admins:
            detail = f"{counts.raters} have a link. You make {counts.raters_per_image} if you rate."
        enough = complete or counts.raters + counts.idle_admins >= counts.raters_per_image
        steps.append(Step("Invite raters", detail, enough, "people", "Invite"))

    if counts.round is None:
        detail = "The first round opens when someone starts."
    elif unfinished:
        detail = f"Round {counts.round} has {counted(unfinished, 'image')} to go."
    elif not round_rated:
        detail = f"What is left of round {counts.round} is stuck; see below."
    else:
        detail = f"Round {counts.round} is rated."
    steps.append(Step("Rate", detail, round_rated, "rate", "Rate"))

    if undecided := counts.disputes[Standing.NEEDS_DECISION]:
        detail = f"Discussion did not settle {counted(undecided, 'image')}."
        steps.append(Step("Decide", detail, False, "discuss", "Decide"))

    trained = complete or (status.model is not None and not retrain_due)
    detail = "The model learns from the ratings and chooses the next round."
    if counts.awaits_retrain:
        detail = "The model's picks are used up, and raters are waiting for new ones."
    steps.append(Step("Retrain", detail, trained, "model", "Retrain"))

    detail = f"The dataset holds {counted(finished, 'finished image')} so far."
    steps.append(Step("Download the CSV", detail, False, "export", "Export"))
    return steps
