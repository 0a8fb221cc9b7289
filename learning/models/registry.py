"""The classifiers that a project can name as its method."""

from learning.models.cnn_rnn import CnnRnn
from learning.models.contract import Classifier

METHODS: dict[str, type[Classifier]] = {
    "cnn-rnn": CnnRnn,
}
