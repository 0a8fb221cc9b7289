"""Loading the strengths and labels that the Quality page shows, each from one snapshot."""

from collections.abc import Mapping

import pandas as pd

from annotator.crowd.transactions import read_labels
from annotator.project import Project
from annotator.quality import labels, sampling
from annotator.quality.strengths import load_strengths


def sampled_strengths(project: Project) -> tuple[sampling.ImageSample, pd.DataFrame]:
    """A sample of the rated images that is quick to analyse, and its `load_strengths` table."""
    with project.read() as session:
        sample = sampling.draw(session)
        return sample, load_strengths(session, sample.image_ids)


def settled_labels(project: Project, names: Mapping[int, str]) -> pd.DataFrame:
    """The labels that people have settled: a row per image, and a column per attribute's name."""
    with read_labels(project) as session:
        return labels.load_labels(session, names)
