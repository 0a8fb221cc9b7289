import numpy as np
import pytest

from annotator.simulation.scenes import Weather, random_weather, render

CLEAR_DUSK = Weather(sunny=0, cloudy=0, foggy=0, rainy=0, snowy=0)
SKY, GROUND = np.s_[:140], np.s_[-100:]


def pixels(seed, **strengths):
    return np.asarray(render(CLEAR_DUSK._replace(**strengths), seed), dtype=float)


def rises(values):
    return bool(np.all(np.diff(values) > 0))


@pytest.fixture(scope="module")
def draws():
    rng = np.random.default_rng(0)
    return np.array([random_weather(rng) for _ in range(2000)])


@pytest.fixture(params=[0, 1, 2])
def seed(request):
    return request.param


def test_the_same_weather_and_seed_give_the_same_image():
    weather = Weather(0.6, 0.6, 0.6, 0.6, 0.6)
    assert render(weather, 7).tobytes() == render(weather, 7).tobytes()


def test_another_seed_gives_another_landscape():
    assert np.abs(pixels(0, sunny=1) - pixels(1, sunny=1)).mean() > 10


@pytest.mark.parametrize("size", [(768, 512), (100, 100), (1600, 900)])
def test_an_image_is_rgb_and_of_the_size_asked_for(size):
    image = render(Weather(1, 1, 1, 1, 1), 0, size)
    assert (image.mode, image.size) == ("RGB", size)


def test_sun_brightens_the_sky(seed):
    assert rises([pixels(seed, sunny=s)[SKY].mean() for s in (0.1, 0.5, 0.9)])


def test_cloud_hides_the_blue_of_the_sky(seed):
    skies = [pixels(seed, sunny=0.8, cloudy=s)[SKY] for s in (0.1, 0.5, 0.9)]
    assert rises([(sky[..., 0] - sky[..., 2]).mean() for sky in skies])


def test_fog_washes_out_the_distance(seed):
    distances = [pixels(seed, cloudy=0.8, foggy=s)[200:340] for s in (0.1, 0.5, 0.9)]
    assert rises([-distance.std(axis=(0, 1)).mean() for distance in distances])


def test_rain_streaks_the_sky_and_darkens_the_ground(seed):
    images = [pixels(seed, cloudy=0.9, rainy=s) for s in (0.1, 0.5, 0.9)]
    assert rises([np.abs(np.diff(image[SKY], axis=1)).mean() for image in images])
    assert rises([-image[GROUND].mean() for image in images])


def test_snow_whitens_the_ground(seed):
    assert rises([pixels(seed, sunny=0.9, snowy=s)[GROUND].mean() for s in (0.1, 0.5, 0.9)])


def test_strengths_run_from_zero_to_one(draws):
    assert 0 <= draws.min() <= draws.max() <= 1


def test_every_attribute_is_a_label_often_enough_to_learn(draws):
    assert (draws >= 0.5).mean(axis=0).min() >= 0.15


def test_a_few_images_have_no_label(draws):
    assert 0.02 < (draws < 0.5).all(axis=1).mean() < 0.1


def test_about_one_image_in_eight_has_a_borderline_strength(draws):
    assert (np.abs(draws - 0.5) < 0.15).any(axis=1).mean() == pytest.approx(1 / 8, abs=0.03)


def test_rain_comes_with_cloud_and_sun_comes_without_fog(draws):
    sunny, cloudy, foggy, rainy, _ = (draws >= 0.5).T
    assert cloudy[rainy].all()
    assert not (sunny & foggy).any()
