"""What is kept of a new model: its files, and the row with its hold-out scores."""

import secrets
from dataclasses import asdict

import numpy as np

from annotator.base import clock
from annotator.project import Project
from annotator.project.trained_models import WEIGHTS_FILE, Predictions
from annotator.training import explaining
from annotator.training.examples import Examples
from annotator.training.material import Material
from annotator.training.pruning import prune
from annotator.training.survey import Survey
from db.tables import TrainedModel
from learning import metrics
from learning.models.model import Model


def keep(
    project: Project,
    model: Model,
    survey: Survey,
    material: Material,
    test: Examples,
) -> TrainedModel:
    """Write the model's files into a new folder, and return the row that will point to it."""
    settings, training = material.settings, material.training
    prune(project)
    folder = project.models_folder / f"{clock.now():%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"
    model.save(folder / WEIGHTS_FILE)
    attribute_ids = np.array(training.attribute_ids, np.int64)
    Predictions(survey.image_ids, attribute_ids, **vars(survey.prediction)).save(folder)
    for insight in explaining.insights(
        project, model, survey, training, material.cache, settings.seed
    ):
        insight.save(folder)

    predicted = survey.prediction.probabilities[survey.rows(test.image_ids)]
    cells = test.targets.labels, predicted, test.targets.known
    row = TrainedModel(
        folder=folder.name,
        at=clock.now(),
        device=material.extractor.device.find().device,
        trained_on=len(training.image_ids),
        scored_on=len(test.image_ids),
        details={
            "attribute_ids": training.attribute_ids,
            "method": settings.method,
            "selector": settings.selector,
            "recipe": [settings.method, settings.backbone],
            "scores": asdict(metrics.score(*cells)),
            "interval": metrics.macro_f1_interval(*cells, test.groups),
        },
    )
    row.details["since"] = explaining.since_earlier(project, row, survey, test)
    return row
