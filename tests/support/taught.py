"""A project with real models, of an attribute that is easy to learn."""

import shutil

from PIL import ImageDraw

from annotator.intake.images import add_images
from annotator.intake.labels import add_folder_labels
from annotator.project import Project
from annotator.project.settings import Settings
from annotator.training.retrain import retrain
from tests.support.pictures import picture

IMAGES, LABELLED = 72, 56
STRIPED, NEVER = 1, 2


def photo(number):
    """Odd numbers are striped, on the left of a wide picture."""
    drawn = picture(number, size=(192, 64))
    if number % 2:
        for place, x in enumerate(range(0, 64, 4)):
            ImageDraw.Draw(drawn).rectangle([x, 0, x + 3, 64], ["black", "white"][place % 2])
    return drawn


def label(project, numbers, striped=lambda number: bool(number % 2)):
    add_folder_labels(project, [(f"{n}.jpg", {STRIPED: striped(n), NEVER: False}) for n in numbers])


def copy_of_project(tmp_path_factory, folder):
    """Two models, of half the labels and of all, and a round. Trained once for all tests."""
    template = tmp_path_factory.getbasetemp() / "taught"
    if not template.exists():
        photos = tmp_path_factory.mktemp("photos")
        for number in range(1, IMAGES + 1):
            photo(number).save(photos / f"{number}.jpg")
        settings = Settings(backbone="fast", round_size=5, hold_out_share=0.2)
        with Project.create(template, ["striped", "never"], settings) as project:
            add_images(project, [photos])
            label(project, range(1, LABELLED // 2 + 1))
            retrain(project, open_round=False)
            label(project, range(1, LABELLED + 1))
            retrain(project)
    return Project.open(shutil.copytree(template, folder))
