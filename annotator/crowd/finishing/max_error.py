"""Which share of wrong images applies: an audit's own is fixed when it is opened."""

from annotator.base.errors import FivefoldError
from annotator.crowd.finishing.audit_opening import DEFAULT_MAX_ERROR
from db.tables import Audit


def checked_max_error(given: float | None, live_audit: Audit | None) -> float:
    """The live audit's share, or else the given one or the default. Refuses to change the first."""
    if live_audit is None:
        return DEFAULT_MAX_ERROR if given is None else given
    if given not in (None, live_audit.max_error):
        raise FivefoldError(
            f"The audit was opened with --max-error {live_audit.max_error:g}, which cannot "
            "change. Leave the option out, or end the audit with --discard."
        )
    return live_audit.max_error
