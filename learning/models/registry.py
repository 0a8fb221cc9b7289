"""The classifiers that a project can name as its method."""

from learning.default_model.cnn_rnn import CnnRnn
from learning.models.contract import Classifier
from learning.papers.addl.dpl_classifier import DplClassifier
from learning.papers.cnn_rnn.classifier import PaperCnnRnn
from learning.papers.semi_supervised.pipelines import KMeansSvm, SelfTraining

METHODS: dict[str, type[Classifier]] = {
    "cnn-rnn": CnnRnn,
    "cnn-rnn-paper": PaperCnnRnn,
    "dpl": DplClassifier,
    "kmeans-svm": KMeansSvm,
    "self-training": SelfTraining,
}
