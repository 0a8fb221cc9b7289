"""The `finish` command, which opens, reports on and accepts an audit of the model's labels."""

from typing import Annotated

from typer import Option

from annotator.base.errors import FivefoldError
from annotator.base.terminal import out, print_table, progress_bar
from annotator.cli.options import Folder
from annotator.crowd.finishing import acceptance
from annotator.crowd.finishing.audit_opening import DEFAULT_MAX_ERROR, checked_max_error, open_audit
from annotator.crowd.finishing.report import AuditReport, report
from annotator.crowd.transactions import pending
from annotator.project import DEFAULT_FOLDER, Project
from annotator.quality import finishing_cost


def finish(
    project: Folder = DEFAULT_FOLDER,
    max_error: Annotated[
        float | None,
        Option(help="The share of images that may be wrong.", show_default=str(DEFAULT_MAX_ERROR)),
    ] = None,
    accept: Annotated[
        bool, Option("--accept", help="Write the model's labels, and open the rest.")
    ] = False,
    estimate: Annotated[
        bool, Option("--estimate", help="Only say what finishing would cost.")
    ] = False,
    undo: Annotated[bool, Option("--undo", help="Withdraw the labels. The audit stays.")] = False,
    discard: Annotated[
        bool, Option("--discard", help="End the audit for good, with its labels.")
    ] = False,
    resume: Annotated[
        bool, Option("--resume", help="Only complete the writing or withdrawing of labels.")
    ] = False,
) -> None:
    """Open an audit of the model's labels, or report on the one that is open."""
    if accept + estimate + undo + discard + resume > 1:
        raise FivefoldError("Give one of --accept, --estimate, --undo, --discard and --resume.")
    with Project.open(project) as opened:
        with progress_bar() as progress:
            pending.apply(opened, progress)
        current = report(opened)
        max_error = checked_max_error(max_error, current.audit if current else None)
        opens = not (current or accept or estimate or undo or discard or resume)
        if opens or (estimate and not current):
            _print_estimate(finishing_cost.estimate(opened, max_error), opens)
        with progress_bar() as progress:
            if opens:
                open_audit(opened, max_error, progress=progress)
            elif accept:
                acceptance.accept(opened, progress=progress)
            elif undo:
                acceptance.undo(opened, progress=progress)
            elif discard:
                acceptance.discard(opened, progress=progress)
        if opens or accept or undo or discard:
            current = report(opened)

    if undo:
        first = " once it is rated" if current and current.unrated else ""
        out.print(
            f"The model's labels are withdrawn. `fivefold finish --accept` accepts the audit "
            f"again{first}."
        )
    elif current:
        _print_report(current)
    elif not estimate:
        out.print("The project has no audit now, and no labels of the model's.")


def _print_estimate(estimate: finishing_cost.FinishingEstimate, opens: bool) -> None:
    print_table(
        ["More rounds", "Audit", "Model labels", "Rated by people", "Ratings to go"],
        [
            (o.rounds, o.audit, o.model_labelled, f"{o.people_share:.0%}", o.work.ratings)
            for o in estimate.options
        ],
    )
    warnings = [] if opens and estimate.refusal else estimate.warnings  # opening will say it
    out.print("\n".join([estimate.scope, estimate.summary, *warnings]))


def _print_report(current: AuditReport) -> None:
    out.print(current.summary)
    if current.unchecked.labels:
        out.print(current.unchecked.sentence)
    if (outcome := current.outcome) and outcome.labelled and outcome.bound is not None:
        out.print(f"\nOn the {outcome.sure_of:,} audited images that the model was sure enough of:")
        print_table(
            ["Attribute", "People said yes", "Missed", "False yes"],
            [(m.attribute, m.positives, m.missed, m.false_alarms) for m in outcome.misses],
        )
        out.print(f"On the {outcome.labelled:,} that it labels, with 95% confidence for each row:")
        print_table(
            ["Attribute", "Missed, at most"], [(m.attribute, m.limit) for m in outcome.misses]
        )
    for warning in current.warnings:
        out.print(warning)
    if not current.outcome:
        out.print("Next: have them rated, then run `fivefold finish` again.")
    elif not current.accepted:
        out.print("Next: `fivefold finish --accept`.")


COMMANDS = [finish]
