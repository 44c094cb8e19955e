"""Holding an enrolment to the rule of `identity`, and putting each doubt into words."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from sclera_keras.recogniser.gallery import identity
from sclera_keras.recogniser.gallery.decisions import EnrolmentWarning, Ranking, listed
from sclera_keras.recogniser.gallery.scorer import Scorer
from sclera_keras.traits import Probe, Sample, Template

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


def doubts_about(
    scorer: Scorer,
    eye_id: str,
    names: Sequence[str],
    probes: Sequence[Probe],
    held: Sequence[Template],
    search_others: Callable[[Sequence[Probe]], Ranking],
) -> list[EnrolmentWarning]:
    """Why the `probes` may not be the person of `eye_id`, who has the `held` templates. There must be a threshold."""
    eyes = identity.eyes_among(scorer, probes)
    if held:
        odd = identity.strangers_in_addition(scorer, eyes, probes, held)
        rivals = f"what {eye_id!r} holds"
    else:
        odd = identity.strangers_in_first_enrolment(eyes, probes)
        sound = [name for index, name in enumerate(names) if index not in odd]
        rivals = listed(sound, most=3) if set(sound).isdisjoint(names[index] for index in odd) else "the rest of it"

    doubts = []
    if odd:
        odd_names = listed(names[index] for index in odd)
        message = f"the photographs may show different people: there is no match between {odd_names} and {rivals}"
        doubts.append(EnrolmentWarning("different_people", message))
    found = search_others(identity.a_few_of_each_view(eyes, probes))
    if found.match:
        message = f"this person seems to be enrolled already, as {found.candidates[0].id!r}"
        doubts.append(EnrolmentWarning("already_enrolled", message))
    return doubts


def way_forward(eye_id: str, doubts: Sequence[EnrolmentWarning]) -> str:
    """What to do about an enrolment that was refused for these `doubts`."""
    codes = {doubt.code for doubt in doubts}
    if "already_enrolled" in codes:
        return "Use that ID, or remove it first. If it really is someone else, insist with --force"
    if "different_people" in codes:
        return f"Leave those out. If it really is the other eye of {eye_id!r}, or another gaze, insist with --force"
    return "Take better photographs, or enrol them without --strict"
