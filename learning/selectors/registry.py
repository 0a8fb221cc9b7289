"""The selectors that a project can name."""

from learning.papers.addl.selector import AddlPaper
from learning.selectors.addl import Addl
from learning.selectors.contract import Selector
from learning.selectors.random import Random

SELECTORS: dict[str, Selector] = {
    "addl": Addl(),
    "addl-paper": AddlPaper(),
    "random": Random(),
}
