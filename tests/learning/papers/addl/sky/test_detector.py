import pytest

from learning.papers.addl.sky.detector import find_sky


@pytest.mark.parametrize("sky", [(110, 160, 230), (170, 170, 175), (240, 130, 60)])
def test_a_blue_grey_or_evening_sky_is_found_down_to_the_horizon(make_scene, sky):
    found = find_sky(make_scene(sky))
    assert found[:92].all()
    assert not found[100:].any()


def test_clouds_are_sky_and_a_tower_and_a_lake_are_not(make_scene):
    scene = make_scene()
    scene[30:50, 30:80] = scene[:20, 100:115] = 250
    scene[40:110, 150:180] = 90
    scene[150:200] = scene[60, 0]
    found = find_sky(scene)
    assert found[:60, :140].all()
    assert not found[44:, 154:176].any()
    assert not found[150:200].any()


@pytest.mark.parametrize(
    "scene", [{"horizon": 0}, {"sky": (10, 10, 30)}, {"sky": (80, 160, 70)}], ids=str
)
def test_what_is_rough_dark_or_green_is_no_sky(make_scene, scene):
    assert not find_sky(make_scene(**scene)).any()
