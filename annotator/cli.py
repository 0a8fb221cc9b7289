"""The `fivefold` command. Each subcommand imports what it needs, so that the others start fast."""

import json
import sys
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Annotated

import typer
from sqlalchemy.exc import OperationalError
from typer import Argument, Option

from annotator import status as standing
from annotator.attributes import DEFAULT_ATTRIBUTES
from annotator.crowd import accounts
from annotator.errors import FivefoldError
from annotator.exports import formats
from annotator.intake import labels, ratings
from annotator.links import is_local_only, local_only_advice
from annotator.project import DEFAULT_FOLDER, FOLDER_VARIABLE, Project
from annotator.quality.forecast import forecast
from annotator.settings import Settings
from annotator.terminal import err, out, print_status, print_table, progress_bar

app = typer.Typer(
    help="Take a folder of images to a labelled dataset, with five raters and active learning.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

Folder = Annotated[Path, Option("--project", envvar=FOLDER_VARIABLE, help="The project's folder.")]
Prefix = Annotated[str, Option(help="A folder name to put before every `file`.")]
Raters = Annotated[int, Option(help="Raters per image; 1 for someone working alone.")]
Backbone = Annotated[str, Option(help="default, fast, or the name of any CNN in timm.")]
Weights = Annotated[
    Path | None,
    Option(
        exists=True, dir_okay=False, help="The backbone's .safetensors file, not to download it."
    ),
]
Host = Annotated[str, Option(help="0.0.0.0 serves the local network too.")]
Port = Annotated[
    int | None, Option(min=1, max=65535, help="By default 8501, or the next free one.")
]


def _print_version(wanted: bool) -> None:
    if wanted:
        out.print(f"fivefold {version('fivefold')}")
        raise typer.Exit


@app.callback()
def _options(
    _version: Annotated[
        bool, Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """What may come before a subcommand."""


@app.command()
def init(
    project: Folder = DEFAULT_FOLDER,
    attributes: Annotated[str, Option(help="Names, with commas.")] = ",".join(DEFAULT_ATTRIBUTES),
    raters: Raters = 5,
    backbone: Backbone = "default",
    weights: Weights = None,
) -> None:
    """Create a project."""
    settings = Settings().changed(raters=raters, **_checked_backbone(backbone, weights))
    names = [name for name in attributes.split(",") if name.strip()]
    with Project.create(project, names, settings) as created:
        listed = ", ".join(f'"{attribute.name}"' for attribute in created.attributes())
    out.print(f"Created a project in {project}, with the attributes {listed}.")
    out.print("Next: `fivefold add-images FOLDER`, then `fivefold serve`.")


@app.command()
def add_images(
    paths: Annotated[list[Path], Argument(help="Folders, zips or image files.")],
    project: Folder = DEFAULT_FOLDER,
    prefix: Prefix = "",
    group_pattern: Annotated[
        str | None, Option(help="A regular expression that finds a group in each `file`.")
    ] = None,
) -> None:
    """Add images. If some cannot be read, the rest are added and the exit status is 1."""
    from annotator.intake import images

    with Project.open(project) as opened, progress_bar() as progress:
        report = images.add_images(
            opened, paths, prefix=prefix, group_pattern=group_pattern, progress=progress
        )
    for problem in report.problems:
        err.print(problem)
    out.print(report.summary)
    raise typer.Exit(1 if report.problems else 0)


@app.command()
def add_ratings(file: Path, project: Folder = DEFAULT_FOLDER, prefix: Prefix = "") -> None:
    """Add ratings made elsewhere: file, rater and a strength from 0 to 1 per attribute."""
    with Project.open(project) as opened, progress_bar() as progress:
        report = ratings.add_ratings(opened, file, prefix=prefix, progress=progress)
    out.print(*report.notes, report.summary, sep="\n")


@app.command()
def add_labels(file: Path, project: Folder = DEFAULT_FOLDER, prefix: Prefix = "") -> None:
    """Add labels or strengths already agreed: file, a column per attribute, and maybe group."""
    with Project.open(project) as opened, progress_bar() as progress:
        report = labels.add_labels(opened, file, prefix=prefix, progress=progress)
    out.print(*report.notes, report.summary, sep="\n")


@app.command()
def invite(
    name: str,
    project: Folder = DEFAULT_FOLDER,
    admin: Annotated[bool, Option("--admin", help="Let this person run the project.")] = False,
) -> None:
    """Print a personal link. It replaces that person's earlier one."""
    with Project.open(project) as opened:
        invitation = accounts.invite(opened, name, admin=admin)
    if is_local_only(invitation.link):
        out.print(local_only_advice())
    out.print(f"The link for {invitation.user.name} ({invitation.user.role}). Keep it private:")
    out.print(invitation.link)


@app.command()
def serve(
    project: Folder = DEFAULT_FOLDER,
    host: Host = "127.0.0.1",
    port: Port = None,
    public_url: Annotated[
        str | None, Option(help="The address that raters use, if not this machine's own.")
    ] = None,
) -> None:
    """Run the app. A first run creates the project and prints the admin's link."""
    from annotator.web import server

    server.serve(project, host, port, public_url)


@app.command()
def retrain(
    project: Folder = DEFAULT_FOLDER,
    no_round: Annotated[bool, Option("--no-round", help="Leave the queue as it is.")] = False,
) -> None:
    """Compute missing features, train, score the hold-out and open the next round."""
    with Project.open(project) as opened, progress_bar() as progress:
        from annotator.jobs.retrain import retrain

        result = retrain(opened, open_round=not no_round, progress=progress)
    out.print(result.summary)


@app.command()
def status(
    project: Folder = DEFAULT_FOLDER,
    as_json: Annotated[bool, Option("--json", help="For programs.")] = False,
) -> None:
    """Show counts, agreement, the model's scores and what is stuck."""
    with Project.open(project) as opened:
        current, ahead = standing.status(opened), forecast(opened)
    if as_json:
        out.print(json.dumps(asdict(current) | {"forecast": asdict(ahead)}, indent=2))
    else:
        print_status(current)
        out.print(ahead.summary)


@app.command()
def export(
    file: Annotated[Path, Argument(metavar="OUT", help="The CSV file to write.")],
    project: Folder = DEFAULT_FOLDER,
    table: Annotated[formats.Format, Option("--format")] = formats.Format.DATASET,
) -> None:
    """Write the dataset, or another of the project's tables, as CSV."""
    with Project.open(project) as opened:
        verb = "Replaced" if file.exists() else "Wrote"
        summary = formats.export(opened, table, file).summary
    out.print(f"{verb} {file}. {summary}")


@app.command()
def simulate(
    images: Annotated[Path, Argument(help="A folder or zip of images.")],
    labels: Annotated[Path, Argument(help="Their true labels: file, then a column per attribute.")],
    project: Annotated[
        Path | None, Option(help="Keep the scratch project in this new folder.")
    ] = None,
    rounds: Annotated[int, Option(min=1)] = 6,
    round_size: int = 50,
    raters: Raters = 5,
    noise: Annotated[float, Option(min=0, help="The raters' standard deviation.")] = 0.2,
    selector: Annotated[str, Option(help="addl, addl-paper or random.")] = "addl",
    backbone: Backbone = "default",
    weights: Weights = None,
    seed: int = 0,
    as_json: Annotated[bool, Option("--json", help="For programs.")] = False,
) -> None:
    """Run the loop with simulated raters in a scratch project, and print the learning curve."""
    settings = Settings().changed(
        raters=raters,
        round_size=round_size,
        selector=selector,
        seed=seed,
        **_checked_backbone(backbone, weights),
    )
    from annotator.simulation.simulate import simulate

    with progress_bar() as progress:
        run = simulate(
            images, labels, settings, rounds=rounds, noise=noise, keep=project, progress=progress
        )
        curve = list(run)
    if as_json:
        out.print(json.dumps([asdict(point) for point in curve], indent=2))
        return
    print_table(
        ["Round", "Images", "Ratings", "Discussed", "Hold-out F1", "Kept-out F1", "Retrain"],
        [
            (
                p.round,
                p.images,
                p.ratings,
                p.discussed,
                p.hold_out_f1,
                p.kept_out_f1,
                f"{p.retrain_seconds} s",
            )
            for p in curve
        ],
    )
    out.print("The raters are simulated. F1 is macro-F1: on the project's hold-out against their")
    out.print("labels, and against the true labels on a third that was kept out of the project.")


@app.command()
def demo(
    project: Annotated[Path, Option(help="The demo's own folder.")] = Path("fivefold-demo"),
    host: Host = "127.0.0.1",
    port: Port = None,
) -> None:
    """Try everything in a sample project, with four simulated colleagues."""
    from annotator.simulation import demo
    from annotator.web import server

    with progress_bar() as progress:
        sample = demo.prepare(project, progress)
    with sample, demo.colleagues_at_work(sample):
        server.serve(project, host, port, None)


def _checked_backbone(name: str, weights: Path | None) -> dict[str, str | None]:
    from annotator.jobs.features import check_backbone

    check_backbone(name)
    return {"backbone": name, "weights": str(weights.resolve()) if weights else None}


def main() -> None:
    try:
        app()
    except (FivefoldError, OSError) as error:
        err.print(str(error))
        sys.exit(1)
    except OperationalError as error:
        err.print(f"The database could not be used: {error.orig}.")
        sys.exit(1)
