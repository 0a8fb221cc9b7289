from annotator.crowd.admin import configure
from annotator.insights import pool_map, scores
from db.vocabulary import ImageState
from tests.support import crowd, taught


def test_an_image_is_rated_on_the_map_once_people_have_answered_an_attribute(
    tmp_path_factory, tmp_path
):
    with taught.copy_of_project(tmp_path_factory, tmp_path / "project") as project:
        model = scores.latest(project)

        def kinds():
            return pool_map.points(project, model, 0).set_index("id")["kind"]

        configure.change_settings(project, raters=1)
        image_id = int(kinds().eq(pool_map.UNRATED).idxmax())
        assert kinds()[image_id] == pool_map.UNRATED
        crowd.ask(project, [image_id], "striped")
        assert kinds()[image_id] == pool_map.CHOSEN
        crowd.answer_hand(project, *crowd.team(project, 1, "new"))
        assert crowd.image(project, image_id).state is ImageState.POOL
        assert kinds()[image_id] == pool_map.RATED
