"""Letting the model finish a dataset, under a promise that an audit by the crowd backs.

`opening` freezes the model's labels and draws the sample, `findings` compares the two, and
`acceptance` writes or withdraws the labels. `record` is what the rest of the crowd's rules consult.
"""

from annotator.crowd.audits.promises import Promise, promise, require_whole
from annotator.crowd.audits.record import before_removal

__all__ = ["Promise", "before_removal", "promise", "require_whole"]
