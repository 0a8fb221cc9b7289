"""The known truth, and a diary of what was done to the project, kept without asking the project."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from statistics import mean

from tests.frozen.freeze import darkness

ATTRIBUTES = ["sky", "ground"]
RATERS, CAMERAS = 2, 23


def truth(number):
    """Whether each half is dark, except that every ninth sky fools any model."""
    sky, ground = (darkness(number) >= 0.5).tolist()
    return {"sky": sky != (number % 9 == 0), "ground": ground}


def file_of(number):
    return f"{number}.png"


def number_of(file):
    return int(file.removesuffix(".png"))


@dataclass
class Cell:
    """One attribute of one image."""

    votes: dict = field(default_factory=dict)  # by the rater's name
    imported: set = field(default_factory=set)  # what may stand as a label of people's
    decision: bool | None = None


class Diary:
    def __init__(self, stop_when_decided):
        self.stop_when_decided = stop_when_decided
        self.ids = {}  # of the images in the project, by number
        self.cells = defaultdict(Cell)  # by number and attribute
        self.unusable, self.gold = set(), set()
        self.visits = Counter()  # ratings that gave a rater's first word on an attribute, by number
        self.at_the_desk = Counter()  # images, by the rater's name
        self.model_said = set()  # (number, attribute, label), in any export so far

    def ratings(self):
        return sum(self.visits[number] for number in self.ids)

    def is_the_crowds(self, key, label):
        cell = self.cells[key]
        votes = cell.votes.values()
        if len(votes) >= RATERS:
            return label == (mean(votes) >= 0.5)
        # Of two raters, only a first who gives 1 leaves the other no say.
        return self.stop_when_decided and cell.decision is None and label and 1 in votes
