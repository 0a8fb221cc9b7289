"""What the Model page adds to a retrain, and how long each of its tabs takes to gather.

    python -m benchmarks.model_page [--images 100000]

The images are rows alone and the features are noise. Every image has every label, which is the
worst case for the doubts.
"""

import argparse
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from sqlalchemy import insert, literal, select, true

from annotator import clock
from annotator.attributes import DEFAULT_ATTRIBUTES
from annotator.insights import activations, doubts, pool_map, reasons, scores
from annotator.jobs import explaining
from annotator.jobs.examples import Examples
from annotator.jobs.keeping import keep
from annotator.jobs.survey import Survey
from annotator.project import Project
from db.batches import batches
from db.tables import Attribute, Consensus, FeatureSet, Image, Round
from learning.features.arrays import Features
from learning.features.cache import FeatureCache
from learning.models.contract import Prediction
from learning.models.embedding import WIDTH, unit
from learning.models.model import Model, TrainingData
from learning.models.targets import Targets

TRAINED_ON, IN_ROUND = 40, 1000


@contextmanager
def step(name: str) -> Iterator[None]:
    wall, cpu = time.perf_counter(), time.process_time()
    yield
    print(f"| {name} | {time.perf_counter() - wall:.2f} | {time.process_time() - cpu:.2f} |")


def add_rows(project: Project, ids: range) -> None:
    blank = {"suffix": "", "width": 1, "height": 1, "signature": b"", "reason": "addl", "round": 1}
    cells = {
        "image_id": Image.id,
        "attribute_id": Attribute.id,
        "label": Image.id % 3 == 0,
        "standing": literal("settled"),
        "source": literal("imported"),
        "raters": literal(0),
    }
    with project.write() as session:
        for batch in batches(ids):
            rows = [blank | {"id": key, "sha256": str(key), "shuffle": key} for key in batch]
            for row in rows:
                row["position"] = row["id"] if row["id"] > len(ids) - IN_ROUND else None
            session.connection().execute(insert(Image), rows)
        every = select(*cells.values()).join_from(Image, Attribute, true())
        session.execute(insert(Consensus).from_select(list(cells), every))
        session.add(FeatureSet(id=1, key="", backbone="", backbone_fingerprint="", images_then=0))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=100_000)
    ids, rng = range(1, parser.parse_args().images + 1), np.random.default_rng(0)
    with (
        tempfile.TemporaryDirectory() as folder,
        Project.create(Path(folder), DEFAULT_ATTRIBUTES) as project,
    ):
        add_rows(project, ids)
        cache, shapes = FeatureCache(Path(folder, "cache")), [(128, 7, 7), (2048,), (1024,), (0,)]
        features = Features(*(rng.random((64, *shape)).astype(np.float16) for shape in shapes))
        for batch in batches(ids[: explaining.SAMPLE], 64):
            cache.add(list(map(str, batch)), features.take(range(len(batch))))
        attribute_ids = [attribute.id for attribute in project.attributes()]
        chances = rng.beta(0.2, 0.4, (len(ids), len(attribute_ids))).astype(np.float32)
        targets = Targets(chances[:TRAINED_ON], np.ones_like(chances[:TRAINED_ON]))
        training = Examples(list(ids[:TRAINED_ON]), attribute_ids, targets, np.arange(TRAINED_ON))
        model = Model.train(TrainingData(features.take(range(TRAINED_ON)), targets))
        vectors = unit(rng.standard_normal((len(ids), WIDTH), np.float32))
        rows = {key: row for row, key in enumerate(ids)}
        survey = Survey(rows, vectors, Prediction.from_probabilities(chances))

        print("| Step | Seconds | CPU seconds |\n|---|---|---|")
        with step("Keeping a model, with all that the page needs"):
            kept = keep(project, model, survey, training, training, cache)
        with project.write() as session:
            kept.feature_set_id = 1
            session.add(kept)
            session.flush()
            session.add(Round(number=1, at=clock.now(), model_id=kept.id, last_position=len(ids)))
        with step("Rounds"):
            reasons.chosen(project, max(reasons.round_sizes(project)))
        with step("Scores and advice"):
            scores.curve(project), scores.by_attribute(project, kept), scores.advice(project, kept)
        with step("Map"):
            pool_map.points(project, kept, 0)
        with step("Where it looks"):
            activations.lit_images(project, kept, 0)
        with step("Doubts"):
            doubts.find(project, kept)


if __name__ == "__main__":
    main()
