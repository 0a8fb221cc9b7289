"""The classifiers that a project can name as its method."""

from learning.models.cnn_rnn import CnnRnn
from learning.models.cnn_rnn_paper import PaperCnnRnn
from learning.models.contract import Classifier
from learning.models.dpl_classifier import DplClassifier
from learning.models.semi_supervised import KMeansSvm, SelfTraining

METHODS: dict[str, type[Classifier]] = {
    "cnn-rnn": CnnRnn,
    "cnn-rnn-paper": PaperCnnRnn,
    "dpl": DplClassifier,
    "kmeans-svm": KMeansSvm,
    "self-training": SelfTraining,
}
