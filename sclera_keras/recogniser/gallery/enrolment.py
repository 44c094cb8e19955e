"""Holding an enrolment to the rule of `identity`, and putting each doubt into words."""

import time
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from sclera_keras.recogniser.gallery import identity
from sclera_keras.recogniser.gallery.decisions import EnrolmentWarning, Ranking, listed
from sclera_keras.recogniser.gallery.scorer import Scorer
from sclera_keras.recogniser.gallery.stores import Row
from sclera_keras.traits import Probe, Sample, Template
from sclera_keras.traits.samples import side_of

_GROUPS_NAMED = 10
UNCHECKED = EnrolmentWarning(
    "unchecked", "this gallery has no threshold until it is calibrated, so nothing checked who the photographs show"
)


class Named(NamedTuple):
    """A sample, with what a message calls its photograph."""

    name: str
    sample: Sample


class Admission(NamedTuple):
    """What an enrolment stored: under which `id`, how many templates that now has, and despite which `warnings`."""

    id: str
    held: int
    warnings: tuple[EnrolmentWarning, ...]
    is_new_gallery: bool


def numbered(samples: Sequence[Sample]) -> list[Named]:
    """Name samples by their place."""
    return [Named(f"photograph {number}", sample) for number, sample in enumerate(samples, start=1)]


def timestamp(seconds: float | None = None) -> str:
    """A Unix time, or the present one, in ISO 8601 and UTC."""
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def row_of(eye_id: str, template: Template, sample: Sample, enrolled_at: str | None) -> Row:
    """What is stored of a `sample`, whose `template` this is."""
    return Row(eye_id, template.stored, sample.fingerprint, enrolled_at, side_of(sample))


def doubts_about(
    scorer: Scorer,
    eye_id: str,
    names: Sequence[str],
    probes: Sequence[Probe],
    held: Sequence[Template],
    search_others: Callable[[Sequence[Probe]], Ranking],
    replace: bool = False,
) -> list[EnrolmentWarning]:
    """Why the `probes` may not be the person of `eye_id`, who has the `held` templates. There must be a threshold.

    Probes that `replace` those must also be one person, since what is held may be two.
    """
    eyes = identity.eyes_among(scorer, probes)
    cause = ""
    if (replace or not held) and identity.are_several_people(eyes, probes):
        # No group is called the right one: the largest may be a stranger's.
        groups = "; ".join(f"({listed(names[member] for member in sorted(eye))})" for eye in eyes[:_GROUPS_NAMED])
        cause = f"they show {len(eyes)} eyes that do not match each other: {groups}"
    elif held and (odd := identity.strangers_in_addition(scorer, eyes, probes, held)):
        cause = f"there is no match between {listed(names[index] for index in odd)} and what {eye_id!r} holds"

    doubts = []
    if cause:
        doubts.append(EnrolmentWarning("different_people", f"the photographs may show different people, as {cause}"))
    found = search_others(identity.a_few_of_each_view(eyes, probes))
    if found.match:
        message = f"this person seems to be enrolled already, as {found.candidates[0].id!r}"
        doubts.append(EnrolmentWarning("already_enrolled", message))
    return doubts


def doubts_about_merging(
    scorer: Scorer, old: str, moved: Mapping[int, Row], new: str, held: Sequence[Row]
) -> list[EnrolmentWarning]:
    """Why the rows `moved` from the ID `old` may not be the person of `new`. There must be a threshold."""
    if not scorer.trait.compares_stored:
        message = "this gallery's templates can be compared only with a photograph, and not with each other"
        return [EnrolmentWarning("unchecked", message)]
    if odd := identity.strangers_in_merge(scorer, moved, held):
        templates = f"template{'s' if len(odd) > 1 else ''} {listed(map(str, odd))} of {old!r}"
        message = f"they may be different people, as there is no match between {templates} and what {new!r} holds"
        return [EnrolmentWarning("different_people", message)]
    return []


def way_forward(eye_id: str, doubts: Sequence[EnrolmentWarning]) -> str:
    """What to do about an enrolment that was refused for these `doubts`."""
    codes = {doubt.code for doubt in doubts}
    if "already_enrolled" in codes:
        return "Use that ID, or remove it first. If it really is someone else, insist with --force"
    if "different_people" in codes:
        return (
            f"Give photographs of {eye_id!r} alone. If it really is the other eye, or another gaze, insist with --force"
        )
    return "Take better photographs, or enrol them without --strict"
