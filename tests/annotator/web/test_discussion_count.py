from annotator.crowd.desk import disputes, onboarding
from annotator.crowd.people import accounts
from annotator.web.routes.desk import RECOUNT_EVERY
from tests.support.crowd import everything, rate, team
from tests.support.server import WITHOUT_WORKER, Server
from tests.support.visitors import Visitor

SPLIT = [0.1, 0.1, 0.9, 0.9, 0.9]


def test_a_deal_counts_discussions_always_while_they_are_few_and_then_now_and_again(project):
    with Server(project.folder, WITHOUT_WORKER) as server, Visitor(server.url) as rater:
        rater.enter(project, accounts.invite(project, "busy").link)
        onboarding.welcome(project, rater.user)
        five = [rater.user, *team(project, 4)]

        def count_after_a_rating():
            image_id = rater.call("/api/desk/hand").json()["images"][0]["id"]
            answer = {"key": f"{image_id:08}", "image": image_id}
            rater.call(
                "/api/desk/answers", answers=[answer | {"strengths": everything(project, 0)}]
            )
            return rater.call("/api/desk/hand").json().get("discussions")

        rate(project, raters=five, sunny=SPLIT)
        assert count_after_a_rating() == 1
        for _ in range(disputes.FEW):
            rate(project, raters=five, sunny=SPLIT)
        counts = [count_after_a_rating() for _ in range(RECOUNT_EVERY)]
    assert [count for count in counts if count is not None] == [disputes.FEW + 1]
