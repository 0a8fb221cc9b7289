from annotator.crowd.desk import dealing
from annotator.crowd.finishing import acceptance
from annotator.crowd.finishing.report import report
from annotator.crowd.people import stand_in
from annotator.overview import status
from annotator.simulation import demo
from annotator.training.finishing import take_next_step
from tests.support import crowd


def test_with_a_stand_in_the_demo_finishes_and_the_model_gives_many_labels(tmp_path):
    def let_them_work():
        with demo.colleagues_at_work(project):  # they rate all that is open before this starts
            return status.count(project).round_unfinished

    with demo.prepare(tmp_path / "demo") as project:
        visitor = crowd.admin_of(project)
        assert let_them_work() == 20
        assert dealing.deal(project, visitor).images  # and they leave the desk
        stand_in.set_at_work(project, True)
        assert let_them_work() == 0
        for _ in range(15):
            goes_on = take_next_step(project)
            assert let_them_work() == 0
            if not goes_on:
                break
        acceptance.accept(project)
        let_them_work()
        outcome = report(project).outcome
        assert outcome.rest == 0
        assert outcome.model_labels > demo.SCENES  # of five for each scene

        stand_in.set_at_work(project, False)
        assert stand_in.find(project) is None
