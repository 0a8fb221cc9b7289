"""The Finish page: estimating the cost, following the audit, and accepting its labels."""

from collections.abc import Callable

import pandas as pd
import streamlit as st

from annotator.base.errors import FivefoldError
from annotator.base.progress import Progress
from annotator.base.text import counted
from annotator.crowd.finishing import acceptance, audit_opening, later_images
from annotator.crowd.finishing.report import AcceptanceResult, AuditReport, report
from annotator.crowd.transactions import pending
from annotator.project import Project
from annotator.quality.finishing_cost import FinishingEstimate, estimate
from annotator.web import widgets
from annotator.web.live import paced
from db.tables import User
from db.vocabulary import Source

MAX_ERRORS = (0.01, 0.02, 0.03, 0.05, 0.1, 0.2)


def show(project: Project, admin: User) -> None:
    st.title("Finish")
    widgets.confirmation()
    with st.container():  # always there, so that what follows keeps its place
        if pending.has_any(project):
            _run_with_progress(lambda progress: pending.apply(project, progress), "Up to date.")
    current = report(project)
    if current is None:
        _show_estimate(project, admin)
        return
    if current.outcome is None:
        paced(project, _show_open_audit)(project)
    else:
        _show_rated_audit(project, admin, current, current.outcome)
    with st.expander("Discard this audit"):
        st.write(
            "This cannot be undone. Any labels of the model's are withdrawn, and people's ratings "
            "stay. Another audit needs a new model, and has to be larger, since all audits share "
            "one 5% risk."
        )
        if st.button("Discard for good"):
            _run_with_progress(
                lambda progress: acceptance.discard(project, admin, progress), "Discarded."
            )


def _run_with_progress(task: Callable[[Progress], None], outcome: str) -> None:
    """Run a task with a progress bar. If the admin leaves, the worker completes its labels."""
    bar = st.empty()

    def show_progress(step: str, done: int, total: int, /) -> None:
        with bar:
            widgets.progress(step, done, total)

    with widgets.showing_errors():
        task(show_progress)
        widgets.finish_action(outcome)


def _show_estimate(project: Project, admin: User) -> None:
    st.write(
        "People need not rate every image. They rate a random sample, the audit, which shows how "
        "far the model can be trusted. It then labels the images that it is surest of, and people "
        "rate the rest."
    )
    max_error = st.radio(
        "With 95% confidence, at most this share of the images will have a wrong label",
        MAX_ERRORS,
        MAX_ERRORS.index(audit_opening.DEFAULT_MAX_ERROR),
        format_func="{:.0%}".format,
        horizontal=True,
    )
    try:
        ahead = estimate(project, max_error)
    except FivefoldError as error:
        widgets.notice("info", str(error))
        widgets.page_button("model", "Go to the model")
        return

    st.write(ahead.scope)
    st.header("What it would cost")
    st.write(ahead.summary)
    for warning in ahead.warnings:
        widgets.notice("warning", warning)
    _show_options(ahead)
    size = counted(ahead.options[0].audit, "image")
    now_is_best = ahead.advised is ahead.options[0]
    # Without a key, a click that overtakes a change of its label would be lost.
    if st.button(
        f"Open an audit of {size}",
        key="open-audit",
        type="primary" if now_is_best else "secondary",
        disabled=ahead.refusal is not None,
    ):
        _run_with_progress(
            lambda progress: audit_opening.open_audit(project, max_error, admin, progress),
            "The audit is open. Raters get its images like any others.",
        )
    st.caption("This fixes the share and the model's labels. A model gets one audit only.")


def _show_options(ahead: FinishingEstimate) -> None:
    st.table(
        pd.DataFrame(
            {
                "Finish": (f"After {counted(option.rounds, 'round')}" if option.rounds else "Now")
                + (" (advised)" if option is ahead.advised else ""),
                "Ratings to go": f"{option.work.ratings:,}",
                "Rated by people": f"{option.people_share:.0%}",
                "Audit": f"{option.audit:,}",
                "Model labels": f"{option.model_labelled:,}",
            }
            for option in ahead.options
        ),
        hide_index=True,
        border="horizontal",
    )
    pace = "a usual pace of learning, as there is no earlier model to compare"
    if ahead.models > 1:
        pace = f"the pace at which {ahead.models} models have improved"
    st.caption(
        f"Estimates, from the model's own confidence and {pace}. "
        "The promise rests on the audit alone."
    )


def _show_open_audit(project: Project) -> None:
    current = report(project)
    if current is None or current.outcome:
        st.rerun()
    st.header("The audit is being rated")
    st.write(current.summary)
    widgets.stacked_bar({"rated": current.rated, "to go": current.unrated})
    for warning in current.warnings:
        widgets.notice("warning", warning)
    st.caption("The result shows when all are rated. Raters cannot tell these images from others.")
    widgets.page_button("rate", "Rate")


def _show_rated_audit(
    project: Project, admin: User, current: AuditReport, outcome: AcceptanceResult
) -> None:
    unfinished_later = later_images.count_unfinished(project, current.audit)
    if current.is_done and not unfinished_later:
        st.header("The dataset is finished")
    else:
        st.header("The model's labels are accepted" if current.accepted else "What the audit found")
    with st.container(horizontal=True, gap="medium"):
        st.metric("Model labels", f"{outcome.labelled:,}", width="content")
        wrong = "Unknown" if outcome.bound is None else f"{outcome.bound:,}"
        st.metric("Wrong, at most", wrong, width="content")
        st.metric("Left to rate", f"{outcome.rest:,}", width="content")
        st.metric("In dispute", f"{outcome.disputed:,}", width="content")
    st.write(current.summary)
    if unfinished_later:
        st.write(
            f"Not finished, and not covered: {counted(unfinished_later, 'image')} added after the "
            "audit opened."
        )
    if current.unchecked.labels:
        st.write(current.unchecked.sentence)
    for warning in current.warnings:
        widgets.notice("warning", warning)
    if outcome.labelled and outcome.bound is not None:
        _show_misses(outcome)

    with st.container(horizontal=True, vertical_alignment="center"):
        label = "Accept again" if current.accepted else "Accept"
        accept = (outcome.gain or not current.accepted) and st.button(label, type="primary")
        undo = current.accepted and st.button("Undo")
        if current.accepted and outcome.labelled:
            st.page_link(
                widgets.page_at("gallery"),
                label="See the model's labels",
                icon=":material/arrow_forward:",
                query_params={"source": Source.MODEL},
            )
    if accept:
        _run_with_progress(
            lambda progress: acceptance.accept(project, admin, progress),
            "Accepted. You can undo this at any time.",
        )
    if undo:
        _run_with_progress(
            lambda progress: acceptance.undo(project, admin, progress),
            "The model's labels are withdrawn. You can accept the audit again.",
        )


def _show_misses(outcome: AcceptanceResult) -> None:
    st.header("What the model misses")
    st.write("A miss is an image that people call yes, and the model no.")
    table = pd.DataFrame(map(vars, outcome.misses))
    audited, labelled = st.columns(2, gap="medium")
    audited.caption(f"On the {outcome.sure_of:,} audited images that the model was sure enough of")
    found = {"positives": "Yes", "missed": "Missed", "false_alarms": "False yes"}
    labelled.caption(
        f"On the {outcome.labelled:,} that it labels, with 95% confidence for each row"
    )
    for place, headings in ((audited, found), (labelled, {"limit": "Missed, at most"})):
        headings = {"attribute": "Attribute"} | headings
        place.dataframe(table[list(headings)].rename(columns=headings), hide_index=True)
