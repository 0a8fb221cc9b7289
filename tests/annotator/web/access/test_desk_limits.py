"""What keeps one desk from holding up the others, and a preview from counting."""

from concurrent.futures import ThreadPoolExecutor, as_completed
from itertools import islice

from annotator.crowd.people import accounts, studies
from annotator.web.routes.json_routes import MAX_REQUESTS_AT_ONCE
from tests.support import crowd


def test_a_request_has_20_answers_at_most_and_a_longer_one_saves_nothing(project, come_as):
    rater = come_as("rater")
    image = rater.call("/api/desk/hand").json()["images"][0]["id"]
    answers = [{"key": f"key-{n:04}", "image": image, "strengths": {1: 0}} for n in range(850)]
    for count in (850, 21):
        refusal = rater.call("/api/desk/answers", answers=answers[:count])
        assert (refusal.status_code, "at most 20" in refusal.json()["error"]) == (422, True)
    assert rater.call("/api/desk/hand").json()["rated"] == 0
    assert len(rater.call("/api/desk/answers", answers=answers[:20]).json()["receipts"]) == 20
    accounts.revoke(project, rater.user.id)  # or other tests' disputes would ask for this rater


def test_one_persons_surplus_requests_are_refused_without_waiting(project, come_as):
    flooder, other, surplus = come_as("rater"), come_as("rater"), 5
    with ThreadPoolExecutor(MAX_REQUESTS_AT_ONCE + surplus + 1) as threads:
        with project.write():  # so that no save can end

            def save(visitor):
                return threads.submit(visitor.call, "/api/desk/answers", answers=[])

            flood = [save(flooder) for _ in range(MAX_REQUESTS_AT_ONCE + surplus)]
            early = [each.result().status_code for each in islice(as_completed(flood, 50), surplus)]
            others = save(other)
        assert early == [429] * surplus
        assert others.result().status_code == 200
        assert sum(each.result().is_success for each in flood) == MAX_REQUESTS_AT_ONCE


def test_prolifics_preview_takes_no_place_and_shows_no_code(project, come_as):
    link = studies.create(project, crowd.admin_of(project), 1, 5, "C0DE").partition("?")[0]
    link = link[link.index(studies.STUDY_PATH) :]
    query = f"?PROLIFIC_PID={'f' * 24}&SESSION_ID=0a1b2c3d4x5y"
    visitors = come_as("nobody"), come_as("admin")
    people = len(accounts.members(project))
    for visitor in visitors:
        page = visitor.get(link + query)
        assert "1 place free" in page.text
        assert "C0DE" not in page.text
        assert not page.cookies
    assert (studies.progress(project)[-1].joined, len(accounts.members(project))) == (0, people)
    assert visitors[0].get(f"{link}x{query}").status_code == 401
