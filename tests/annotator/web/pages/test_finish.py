import pytest
from playwright.sync_api import expect

from annotator.jobs import ledger
from annotator.project import Project
from annotator.settings import Settings
from db.vocabulary import JobKind
from tests.support import audits, crowd
from tests.support.browser import at_rest, go_to, press


@pytest.fixture
def project(tmp_path):
    with Project.create(
        tmp_path / "it", ["sunny", "![](/leak)"], Settings(**audits.SETTINGS)
    ) as new:
        crowd.add_rows(new, audits.IMAGES)
        audits.add_model(new)
        with ledger.lock(new, JobKind.FEATURES):  # the images have no files to compute them from
            yield new


def test_an_admin_opens_an_audit_accepts_it_sees_the_labels_and_undoes_it(project, server, visit):
    page = visit(server.link("admin", admin=True))
    page.goto(f"{server.url}/finish")
    expect(page.get_by_text("Finishing now takes about")).to_be_visible()
    page.get_by_text("10%", exact=True).click()
    at_rest(page)
    press(page, "Open an audit of")
    expect(page.get_by_text("The audit is open, for at most 10%")).to_be_visible()

    audits.rate_all(project, audits.sample(project))
    expect(page.get_by_role("heading", name="What the model misses")).to_be_visible()
    expect(page.get_by_text('that show "![](/leak)".')).to_be_visible()
    press(page, "Accept")
    page.get_by_role("link", name="See the model's labels").click()
    labelled = len(audits.model_labelled(project))
    expect(page.get_by_text(f"{labelled} images", exact=True)).to_be_visible()
    expect(page.locator(".ff-tile .ff-model")).to_have_count(30)

    go_to(page, "Overview")
    expect(page.get_by_text(f"{labelled} labelled by the model")).to_be_visible()
    page.goto(f"{server.url}/finish")
    press(page, "Undo")
    expect(page.get_by_text("The model's labels are withdrawn.")).to_be_visible()
    assert audits.model_labelled(project) == []
