"""A retrain's try at better features: fine-tune the CNN, and keep it only if it proves better."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from itertools import compress

import numpy as np

from annotator.image_files import open_display
from annotator.jobs.examples import Examples
from annotator.jobs.features import Extractor, explained
from annotator.progress import Progress
from annotator.project import Project
from annotator.text import counted
from db.tables import FeatureSet
from learning.device import best_device
from learning.features.networks import load_trunk
from learning.features.pictures import PictureFiles
from learning.fine_tuning import guard
from learning.fine_tuning.recipes import recipe_for
from learning.fine_tuning.training import fine_tune
from learning.models.model import TrainingData

FEWEST_RATED = 300
STEP = "Fine-tuning the CNN"


@dataclass(frozen=True)
class Tuning:
    """
    Attributes:
        note: For the retrain's summary.
        feature_set: The new set, if it is to be used. Its files are whole, but it has no row yet.
        seen: The images whose labels went into it.
    """

    note: str = ""
    feature_set: FeatureSet | None = None
    seen: frozenset[int] = frozenset()


def attempt(
    project: Project,
    extractor: Extractor,
    frozen: FeatureSet,
    hashes: Mapping[int, str],
    training: Examples,
    progress: Progress,
) -> Tuning:
    """`hashes` are those of the images in `frozen`, by id. The new set gets the same ones."""
    settings = project.settings()
    wanted = {"always": True, "never": False, "with a GPU": best_device().type != "cpu"}
    if not wanted[settings.fine_tune]:
        return Tuning()
    if extractor.choice.preset.network is None:
        return Tuning(f'The backbone "{settings.backbone}" has no CNN to fine-tune.')
    if len(training.image_ids) < FEWEST_RATED:
        return Tuning(f"The CNN is fine-tuned once {FEWEST_RATED} images can be trained on.")
    seen = frozenset(compress(training.image_ids, ~guard.leave_out(training.groups, settings.seed)))
    if len(seen) < FEWEST_RATED / 2:
        return Tuning("The CNN was not fine-tuned: the rated images are of too few groups.")

    try:
        tuned = _tune(project, extractor, frozen, hashes, training.among(seen), progress)
        verdict = _judge(project, extractor, (frozen, tuned), hashes, training, seen, progress)
        if verdict.is_better:
            extractor.compute(tuned, list(hashes.values()), progress)
    except (OSError, RuntimeError) as error:  # a full disk, or anything that a device may do
        cause = str(error).partition("\n")[0].partition(". ")[0].rstrip(".")
        return Tuning(f"Fine-tuning failed ({cause}), so the pretrained CNN is used.")

    change = (
        f"Fine-tuning the CNN on {counted(len(seen), 'image')} took the error on "
        f"{counted(len(training.image_ids) - len(seen), 'other')} from {verdict.frozen_error:.3f} "
        f"to {verdict.tuned_error:.3f}"
    )
    if verdict.is_better:
        return Tuning(f"{change}, so the fine-tuned CNN is used.", tuned, seen)
    return Tuning(f"{change}. That is no clear gain, so the pretrained CNN is used.")


def _tune(
    project: Project,
    extractor: Extractor,
    frozen: FeatureSet,
    hashes: Mapping[int, str],
    seen: Examples,
    progress: Progress,
) -> FeatureSet:
    progress(STEP, 0, 0)
    settings, files = project.settings(), [hashes[key] for key in seen.image_ids]
    with explained():
        pretrained = load_trunk(extractor.choice.name, extractor.choice.weights)
    backbone = fine_tune(
        pretrained,
        PictureFiles(range(len(files)), lambda row: open_display(project, files[row])),
        seen.targets,
        recipe_for(settings.method),
        seed=settings.seed,
        scratch=project.folder,
        progress=partial(progress, STEP),
    )
    return extractor.start_set(backbone, progress, tuned_from=frozen)


def _judge(
    project: Project,
    extractor: Extractor,
    sets: tuple[FeatureSet, FeatureSet],
    hashes: Mapping[int, str],
    training: Examples,
    seen: frozenset[int],
    progress: Progress,
) -> guard.Verdict:
    """`sets` are the frozen and the fine-tuned one."""
    extractor.compute(sets[1], [hashes[key] for key in training.image_ids], progress)
    progress("Checking the fine-tuned CNN", 0, 0)
    readable = extractor.cache(sets[1]).keys()
    rated = training.among({key for key in training.image_ids if hashes[key] in readable}).taught()
    names = extractor.names(rated.attribute_ids)
    frozen, tuned = (
        TrainingData(
            extractor.cache(feature_set).read([hashes[key] for key in rated.image_ids]),
            rated.targets,
            names=names,
            groups=rated.groups,
            unseen=np.array([key not in seen for key in rated.image_ids]),
        )
        for feature_set in sets
    )
    return guard.compare(frozen, tuned, project.settings().seed)
