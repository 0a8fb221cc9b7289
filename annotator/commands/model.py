"""Training and applying the model."""

from typing import Annotated

from typer import Option

from annotator.commands.options import Folder
from annotator.project import DEFAULT_FOLDER, Project
from annotator.terminal import out, progress_bar


def retrain(
    project: Folder = DEFAULT_FOLDER,
    no_round: Annotated[bool, Option("--no-round", help="Leave the queue as it is.")] = False,
) -> None:
    """Compute missing features, train, score the hold-out and open the next round."""
    with Project.open(project) as opened, progress_bar() as progress:
        from annotator.jobs.retrain import retrain

        result = retrain(opened, open_round=not no_round, progress=progress)
    out.print(result.summary)


COMMANDS = [retrain]
