"""The dataset card's account of how the ratings were gathered, and how they became labels."""

import json
from collections.abc import Iterator

from annotator.base.text import counted
from annotator.exports.gathering import Gathering
from annotator.exports.provenance import Provenance
from annotator.project.settings import Settings

_ACTIVELY = "by active learning"
_LEFT_BY_AN_AUDIT = "as what an audit left to people"
_WAYS = {
    "at random": ("random", "hold-out", "reserve", "audit"),
    _ACTIVELY: ("addl", "addl-paper", "first-round"),
    _LEFT_BY_AN_AUDIT: ("rest",),
}


def steps(behind: Provenance, settings: Settings) -> Iterator[str]:
    """Each is one item of a list, in Markdown."""
    yield (
        f"{counted(behind.raters, 'rater')} gave {counted(behind.ratings, 'rating')}, each with "
        "strengths from 0 to 1."
    )
    if behind.imported_ratings:
        yield (
            f"Made elsewhere and imported: {counted(behind.imported_ratings, 'rating')}. "
            "Whether those were blind is not known here."
        )
    if behind.imported_ratings < behind.ratings:
        yield "Rating in Fivefold was blind: a rater saw neither other ratings nor a model's guess."
    gathering = behind.gathering
    yield _choice_of_images(gathering)
    yield _rule(gathering, settings)
    if gathering.disputed or gathering.discussed:
        yield (
            f"{counted(gathering.disputed, 'image')} came into dispute. "
            f"On {gathering.discussed:,}, a rater confirmed or revised a rating after "
            "seeing the others."
        )
    if gathering.changes:
        changes = "; ".join(
            f"`{each.setting}` to `{json.dumps(each.to)}` after {each.desk_ratings_before:,}"
            for each in gathering.changes
        )
        yield f"Settings changed while people rated, after so many ratings in Fivefold: {changes}."
    if excluded := len(behind.excluded_raters):
        yield f"The ratings of {counted(excluded, 'excluded rater')} do not count."


def _choice_of_images(gathering: Gathering) -> str:
    rated = sum(gathering.chosen.values())
    ways = {
        way: sum(gathering.chosen.get(reason, 0) for reason in reasons)
        for way, reasons in _WAYS.items()
    }
    ways["in another or an unknown way"] = rated - sum(ways.values())
    counts = ", ".join(f"{images:,} {way}" for way, images in ways.items() if images)
    skewed = ways[_ACTIVELY] or ways[_LEFT_BY_AN_AUDIT]
    caveat = " So they are not a random sample." if skewed else ""
    return f"How the {counted(rated, 'rated image')} came to be chosen: {counts}.{caveat}"


def _rule(gathering: Gathering, settings: Settings) -> str:
    """A change of the rule has every image judged again, so today's is true of all labels."""
    words = (
        f"The labels follow the project's last rule: an attribute needs "
        f"{counted(settings.raters, 'rater')}, its strength is their mean, and the label is 1 when "
        "that is 0.5 or more."
    )
    fewest, most = gathering.fewest_raters, gathering.most_raters
    if most is not None and most != settings.raters:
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
