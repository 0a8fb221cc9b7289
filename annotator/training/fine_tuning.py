"""A retrain's try at better features: fine-tune the CNN, and keep it only if it proves better."""

from dataclasses import dataclass
from functools import partial
from itertools import compress

import numpy as np

from annotator.base.progress import Progress
from annotator.base.text import counted
from annotator.features.extractor import explained
from annotator.images.image_files import open_display
from annotator.project import Project
from annotator.training.examples import Examples
from annotator.training.material import Material
from db.tables import FeatureSet
from learning.device_choice import first_sentence
from learning.features.contract import BackboneError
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


def attempt(project: Project, material: Material, progress: Progress) -> Tuning:
    """`material` is in the frozen feature set. The new set gets the same images."""
    settings, extractor, training = material.settings, material.extractor, material.training
    # Fine-tuning has never been tried on MPS, so there it has to be asked for.
    wanted = {
        "always": True,
        "never": False,
        "with a GPU": extractor.device.find().device == "cuda",
    }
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
        tuned = _tune(project, material, training.among(seen), progress)
        verdict = _judge(project, material, tuned, seen, progress)
        if verdict.is_better:
            extractor.compute(tuned, list(material.hashes.values()), progress)
    except (BackboneError, OSError, RuntimeError) as error:  # as of a full disk, or of a device
        return Tuning(
            f"Fine-tuning failed ({first_sentence(error)}), so the pretrained CNN is used."
        )

    change = (
        f"Fine-tuning the CNN on {counted(len(seen), 'image')} took the error on "
        f"{counted(len(training.image_ids) - len(seen), 'other')} from {verdict.frozen_error:.3f} "
        f"to {verdict.tuned_error:.3f}"
    )
    if verdict.is_better:
        return Tuning(f"{change}, so the fine-tuned CNN is used.", tuned, seen)
    return Tuning(f"{change}. That is no clear gain, so the pretrained CNN is used.")


def _tune(project: Project, material: Material, seen: Examples, progress: Progress) -> FeatureSet:
    progress(STEP, 0, 0)
    settings, extractor = material.settings, material.extractor
    files = material.hashes_of(seen)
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
    return extractor.start_set(backbone, progress, tuned_from=material.feature_set)


def _judge(
    project: Project,
    material: Material,
    tuned: FeatureSet,
    seen: frozenset[int],
    progress: Progress,
) -> guard.Verdict:
    extractor = material.extractor
    extractor.compute(tuned, material.hashes_of(material.training), progress)
    progress("Checking the fine-tuned CNN", 0, 0)
    rated = material.within(tuned).training
    names = extractor.names(rated.attribute_ids)
    before, after = (
        TrainingData(
            extractor.cache(feature_set).read(material.hashes_of(rated)),
            rated.targets,
            names=names,
            groups=rated.groups,
            unseen=np.array([key not in seen for key in rated.image_ids]),
        )
        for feature_set in (material.feature_set, tuned)
    )
    return guard.compare(before, after, material.settings.seed)
