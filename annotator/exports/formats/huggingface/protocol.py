"""The dataset card's account of how the ratings were gathered, and how they became labels."""

import json
from collections.abc import Iterator

from annotator.base.text import counted
from annotator.exports.provenance import Provenance, RatingProcess
from annotator.project.settings import Settings

_ACTIVELY = "by active learning"
_LEFT_BY_AN_AUDIT = "as what an audit left to people"
_REASONS_BY_WORDING = {
    "at random": ("random", "hold-out", "reserve", "audit"),
    _ACTIVELY: ("addl", "addl-paper", "first-round", "doubt"),
    _LEFT_BY_AN_AUDIT: ("rest",),
}


def steps(provenance: Provenance, settings: Settings) -> Iterator[str]:
    """Yield the items of the card's Protocol list, in Markdown."""
    yield (
        f"{counted(provenance.raters, 'rater')} gave {counted(provenance.ratings, 'rating')}, "
        "each with strengths from 0 to 1."
    )
    if provenance.imported_ratings:
        yield (
            f"Made elsewhere and imported: {counted(provenance.imported_ratings, 'rating')}. "
            "Whether those were blind is not known here."
        )
    if provenance.imported_ratings < provenance.ratings:
        yield "Rating in Fivefold was blind: a rater saw neither other ratings nor a model's guess."
    process = provenance.gathering
    yield _choice_of_images(process)
    if process.by_attribute:
        yield (
            f"Rated attribute by attribute: {counted(process.by_attribute, 'image')}. Raters were "
            "asked for chosen attributes of those, and could meet one again for others. Each such "
            "visit is one rating, though `ratings.csv` has one row for them all. The image is "
            "counted above under its last reason, so one that active learning chose and the audit "
            "asked again counts for the audit."
        )
    yield _consensus_rule(process, settings)
    if process.stopped_early:
        yield (
            "An attribute got no more raters once they could not have changed its label, unless it "
            f"was in dispute. That left {counted(process.stopped_early, 'label')} with fewer than "
            f"{settings.raters}. Their strengths are rougher, and some disputes did not arise."
        )
    if process.disputed or process.discussed:
        yield (
            f"{counted(process.disputed, 'image')} came into dispute. "
            f"On {process.discussed:,}, a rater confirmed or revised a rating after "
            "seeing the others."
        )
    if process.changes:
        changes = "; ".join(
            f"`{each.setting}` to `{json.dumps(each.to)}` after {each.desk_ratings_before:,}"
            for each in process.changes
        )
        yield f"Settings changed while people rated, after so many ratings in Fivefold: {changes}."
    if excluded := len(provenance.excluded_raters):
        yield f"The ratings of {counted(excluded, 'excluded rater')} do not count."


def _choice_of_images(process: RatingProcess) -> str:
    rated = sum(process.chosen.values())
    ways = {
        way: sum(process.chosen.get(reason, 0) for reason in reasons)
        for way, reasons in _REASONS_BY_WORDING.items()
    }
    ways["in another or an unknown way"] = rated - sum(ways.values())
    counts = ", ".join(f"{images:,} {way}" for way, images in ways.items() if images)
    skewed = ways[_ACTIVELY] or ways[_LEFT_BY_AN_AUDIT]
    caveat = " So they are not a random sample." if skewed else ""
    return f"How the {counted(rated, 'rated image')} came to be chosen: {counts}.{caveat}"


def _consensus_rule(process: RatingProcess, settings: Settings) -> str:
    """Describe today's rule. It holds for all labels, as a change has every image judged again."""
    words = (
        f"The labels follow the project's last rule: an attribute needs "
        f"{'up to ' * settings.stop_when_decided}{counted(settings.raters, 'rater')}, its strength "
        "is their mean, and the label is 1 when that is 0.5 or more."
    )
    fewest, most = process.fewest_raters, process.most_raters
    if most is not None and (most != settings.raters or process.stopped_early):
        words += f" Such labels in fact have {most if fewest == most else f'{fewest} to {most}'}."
    if settings.raters == 1:
        return words
    doubt = "" if settings.variance_alone else " and its label is in doubt"
    then = (
        "The mean is then accepted without discussion, after up to two more raters."
        if settings.accept_undiscussed
        else "It then needs more raters, a discussion or an admin's decision."
    )
    return (
        f"{words} It is disputed when the sample variance of its ratings is above "
        f"{settings.variance_threshold:g}{doubt}. {then}"
    )
