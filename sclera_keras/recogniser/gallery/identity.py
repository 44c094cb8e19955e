"""The one rule of who is who. Enrolment, merging, rekeying and the check for a crowd all go by it.

Samples that match, directly or through others, are one eye. Two eyes in one picture of one person are one person.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, product
from typing import Any, TypeVar

import numpy as np

from sclera_keras.errors import UnusablePhotograph
from sclera_keras.metrics.thresholds import Threshold
from sclera_keras.recogniser.gallery.scorer import Scorer, chances_against, rounds_of
from sclera_keras.recogniser.gallery.stores import Row
from sclera_keras.traits import Probe, Template, Trait
from sclera_keras.traits.samples import are_a_pair, near_limit, share_a_gaze, side_of

Item = TypeVar("Item")
Group = list[int]  # the probes of one eye, by their place in a list

_MAX_COMPARED = 8  # of a group's members with each newcomer, so that the work grows only as the samples do
_SEARCHED = 3  # of an eye's probes, besides one for each further gaze
_CROWD = 3  # eyes
_CROWD_ADVICE = "the pictures show more than one person: try again with pictures of one person alone"


@dataclass(frozen=True)
class Likeness:
    """Tells whether samples are of one eye."""

    trait: Trait[Any]
    threshold: Threshold

    @classmethod
    def of(cls, scorer: Scorer) -> "Likeness | None":
        """As the gallery scores, and never more loosely than its shipped threshold. None if it has no threshold."""
        thresholds = [each for each in (scorer.threshold, scorer.trait.default_threshold) if each]
        return cls(scorer.trait, max(thresholds)) if thresholds else None

    def matches(self, probe: Probe, references: Sequence[Template], among: int) -> bool:
        """Whether `probe` matches any of the `references`, as in a verification against `among` templates."""
        lowest = self.threshold.among(chances_against(1, among))
        lowest -= self.trait.scale.lenience * self.threshold.per_decade
        rounds = rounds_of(self.trait, [probe], self.threshold)
        return any(each.decide([reference], lowest) for each in rounds for reference in references)


def eyes_among(scorer: Scorer, probes: Sequence[Probe]) -> list[Group]:
    """Group the probes by eye, the largest group first. The gallery must have a threshold."""
    likeness = Likeness.of(scorer)
    assert likeness
    plain = scorer.settings.plain_trait()
    if scorer.settings.is_hashed and plain.default_threshold and len(probes) > 1:
        # The samples are at hand in the clear, where owners are matched more surely.
        likeness = Likeness(plain, plain.default_threshold)
        probes = [plain.probe(probe.sample) for probe in probes]

    def joins(newcomer: int, group: Group) -> bool:
        references = [probes[member].template for member in _spread(group, _MAX_COMPARED)]
        return likeness.matches(probes[newcomer], references, among=len(probes) - 1)

    return _joined(range(len(probes)), joins)


def strangers_in_addition(
    scorer: Scorer, eyes: Sequence[Group], probes: Sequence[Probe], held: Sequence[Template]
) -> list[int]:
    """The probes that nothing ties to the templates which an ID holds."""
    likeness = Likeness.of(scorer)
    assert likeness

    def is_held(probe: Probe) -> bool:
        return probe.template.stored in held or likeness.matches(probe, held, among=len(held))

    people = [[member for eye in person for member in eye] for person in _people(eyes, probes)]
    return sorted(member for own in people if not any(is_held(probes[each]) for each in own) for member in own)


def are_several_people(eyes: Sequence[Group], probes: Sequence[Probe]) -> bool:
    """Whether two of a first enrolment's `eyes` would have matched, if they were one person's."""

    def should_match(ours: Group, theirs: Group) -> bool:
        sides = [{side_of(probes[member].sample) for member in eye} - {""} for eye in (ours, theirs)]
        is_left_and_right = sides in ([{"left"}, {"right"}], [{"right"}, {"left"}])
        return not is_left_and_right and _share_a_gaze(ours, theirs, probes)

    people = combinations(_people(eyes, probes), 2)
    return any(should_match(ours, theirs) for first, second in people for ours, theirs in product(first, second))


def unmatched_templates(scorer: Scorer, probes: Sequence[Probe], held: Sequence[Template]) -> list[Template]:
    """The templates of an ID whose eye none of the probes shows."""
    likeness = Likeness.of(scorer)
    assert likeness
    own = {probe.template.stored for probe in probes}
    unmatched = [template for template in held if template not in own]
    witnesses = list(probes)
    while witnesses and unmatched:
        witness = witnesses.pop()
        found = [template for template in unmatched if likeness.matches(witness, [template], among=len(held))]
        unmatched = [template for template in unmatched if template not in found]
        if not scorer.settings.is_hashed:  # a hashed template cannot serve as a probe
            witnesses += [Probe(template, None) for template in found]
    return unmatched


def strangers_in_merge(scorer: Scorer, moved: Mapping[int, Row], held: Sequence[Row]) -> list[int]:
    """The numbers of the `moved` rows that nothing ties to those which an ID holds. The trait must `compare_stored`.

    Once one eye is tied, the person's other eye comes with it.
    """
    likeness = Likeness.of(scorer)
    assert likeness
    pairs = len(moved) * len(held)
    untied = dict(moved)
    tied: list[Row] = []
    witnesses = [row.template for row in held]
    while witnesses and untied:
        found = [
            number
            for number, row in untied.items()
            if row.template in witnesses or likeness.matches(Probe(row.template, None), witnesses, among=pairs)
        ]
        witnesses = [untied[number].template for number in found]
        tied += [untied.pop(number) for number in found]
    sides = {row.side for row in (*tied, *held)}
    other_side = {"left", "right"} - sides if tied and "" not in sides else set()
    return [number for number, row in untied.items() if row.side not in other_side]


def a_few_of_each_view(eyes: Sequence[Group], probes: Sequence[Probe]) -> list[Probe]:
    """A few sound probes for each eye and gaze. Between them they find any ID that holds one of those eyes."""
    chosen = []
    for eye in eyes:
        own: list[Probe] = []
        for probe in sorted((probes[member] for member in eye), key=lambda each: bool(near_limit(each.sample))):
            if len(own) < _SEARCHED or not any(share_a_gaze(probe.sample, other.sample) for other in own):
                own.append(probe)
        chosen += own
    return chosen


def refuse_a_crowd(scorer: Scorer, probes: Sequence[Probe]) -> None:
    """Raise `UnusablePhotograph` if an attempt shows three eyes that share a gaze and do not match each other."""
    if len(probes) < _CROWD or scorer.threshold is None:
        return
    eyes = eyes_among(scorer, probes)
    if len(eyes) < _CROWD:
        return
    numbers = range(len(eyes))
    comparable = {(a, b) for a, b in combinations(numbers, 2) if _share_a_gaze(eyes[a], eyes[b], probes)}
    if any(comparable.issuperset(combinations(three, 2)) for three in combinations(numbers, _CROWD)):
        raise UnusablePhotograph(_CROWD_ADVICE, reason="several_people")


def _people(eyes: Sequence[Group], probes: Sequence[Probe]) -> list[list[Group]]:
    """The eyes, grouped by the pictures that show two of them together."""

    def joins(eye: Group, person: list[Group]) -> bool:
        others = [member for own in person for member in own]
        return any(are_a_pair(probes[ours].sample, probes[theirs].sample) for ours, theirs in product(eye, others))

    return _joined(eyes, joins)


def _joined(items: Sequence[Item], joins: Callable[[Item, list[Item]], bool]) -> list[list[Item]]:
    """Put each item with every group that it `joins`. The largest group comes first."""
    groups: list[list[Item]] = []
    for item in items:
        joined = [group for group in groups if joins(item, group)]
        groups = [group for group in groups if group not in joined]
        groups.append([*(member for group in joined for member in group), item])
    return sorted(groups, key=len, reverse=True)


def _share_a_gaze(ours: Group, theirs: Group, probes: Sequence[Probe]) -> bool:
    return any(share_a_gaze(probes[first].sample, probes[second].sample) for first, second in product(ours, theirs))


def _spread(group: Group, most: int) -> Group:
    """Up to `most` members, from the last to the first."""
    return [group[index] for index in np.linspace(len(group) - 1, 0, min(len(group), most)).round().astype(int)]
