"""A pretended retrain of an automatic finish."""

from dataclasses import asdict

from annotator.crowd.admin.auto_finish import DETAILS, RoundEstimate
from annotator.project.trained_models import latest_model
from tests.support import audits, crowd


def add_estimating_model(project, expected, given=0, audit_next=False):
    audits.add_model(project)
    estimate = RoundEstimate(
        project.settings().auto_finish, given, expected, audit_next, len(crowd.images(project))
    )
    with project.write() as session:
        model = latest_model(session)
        model.details = model.details | {DETAILS: asdict(estimate)}
