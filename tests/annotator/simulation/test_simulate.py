import numpy as np
import pandas as pd
from sqlalchemy import select

from annotator.project import Project
from annotator.project.settings import Settings
from annotator.simulation.scenes import Weather, random_weather, render
from annotator.simulation.simulate import simulate
from db.tables import Image, User
from tests.support.crowd import images


def test_simulated_raters_teach_a_model_that_works_on_images_it_never_saw(tmp_path):
    rng, rows = np.random.default_rng(0), []
    (tmp_path / "images").mkdir()
    for number in range(120):
        weather = random_weather(rng)
        render(weather, number, (240, 160)).save(tmp_path / "images" / f"{number}.jpg")
        rows.append([f"{number}.jpg", f"day {number // 4}", *(int(s >= 0.5) for s in weather)])
    labels = tmp_path / "labels.csv"
    pd.DataFrame(rows, columns=["file", "group", *Weather._fields]).to_csv(labels, index=False)

    settings = Settings(backbone="fast", round_size=30)
    run = simulate(
        tmp_path / "images", labels, settings, rounds=2, noise=0.3, keep=tmp_path / "kept"
    )
    first, last = run
    assert (first.images, last.images, last.ratings) == (30, 60, 300)
    assert last.discussed > 0
    assert last.kept_out_f1 > 0.7

    with Project.open(tmp_path / "kept") as project, project.read() as session:
        assert set(session.scalars(select(User.simulated))) == {True}
        days = pd.Series(row.group for row in images(project)).value_counts()
        assert days.tolist() == [4] * 20  # two thirds of the days, whole
        assert {row.reason for row in images(project, Image.round == 2)} == {"addl", "hold-out"}
