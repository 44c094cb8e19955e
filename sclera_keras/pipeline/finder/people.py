"""Grouping eyes into people. Distances are in iris widths: a person's pupils are about 5.5 apart."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import combinations

from sclera_keras.io.cutting import degrees_of, turn
from sclera_keras.pipeline.finder.sighting import Person, Sighting

# Log odds. The validation subjects' eyes had 7 or more, and their earrings and curls up to 5. Two doubtful eyes in
# the positions of a pair are nearly always eyes.
MIN_LONE_ODDS = 5.5
MIN_PAIRED_ODDS = -1.0
_MIN_ODDS_OF_PAIR = 7.0
_MIN_LONE_WIDTH = 16.0  # pixels. Much that is smaller looks like an eye.

_OWN_SPACE = 1.3  # no other eye lies this near to one
_TYPICAL_DISTANCE = 5.5
_MAX_DISTANCE = 8.0
_MAX_FACE_DISTANCE_APART = 6.3  # two heads that touch bring their nearest eyes no closer than this
_MIN_FACE_DISTANCE = 3.8  # nearer eyes are two close-ups that were put side by side
_MAX_SIZE_RATIO = 1.8
_MAX_TILT_DIFFERENCE = 35.0  # degrees, between an eye and the line through both
_SIDE_OF_PAIR = 10.0  # log odds


def distinct(sightings: Iterable[Sighting]) -> list[Sighting]:
    """Keep the likeliest sighting of each eye, likeliest first."""
    kept: list[Sighting] = []
    for sighting in sorted(sightings, key=lambda each: -each.odds):
        if not any(overlap(sighting, other) for other in kept):
            kept.append(sighting)
    return kept


def group(sightings: Sequence[Sighting], min_lone_odds: float = MIN_LONE_ODDS) -> list[Person]:
    """Pair distinct eyes into people, the nearest person first. An eye with no partner needs `min_lone_odds`."""
    pairs = [(cost, pair) for pair in combinations(sightings, 2) if (cost := _cost_of_pairing(*pair)) < math.inf]
    alone = list(sightings)
    people: list[Person] = []
    for _, (first, second) in sorted(pairs, key=lambda each: each[0]):
        if first in alone and second in alone:
            alone.remove(first)
            alone.remove(second)
            people.append(_paired(first, second))
    people += [(eye,) for eye in alone if eye.odds >= min_lone_odds and eye.width >= _MIN_LONE_WIDTH]
    return sorted(people, key=lambda person: -sum(eye.width for eye in person) / len(person))


def overlap(first: Sighting, second: Sighting) -> bool:
    """Whether two sightings lie too near each other to be two eyes."""
    return abs(first.centre - second.centre) < _OWN_SPACE * max(first.width, second.width)


def _in_order(first: Sighting, second: Sighting) -> tuple[Sighting, Sighting]:
    """The right eye, then the left."""
    along = turn(first.tilt) + turn(second.tilt)
    if abs(along) < 1:  # they disagree on which way is up
        along = turn(max(first, second, key=lambda eye: abs(eye.left_odds)).tilt)
    return (first, second) if ((second.centre - first.centre) / along).real > 0 else (second, first)


def _distance(first: Sighting, second: Sighting) -> float:
    return 2 * abs(first.centre - second.centre) / (first.width + second.width)


def _cost_of_pairing(first: Sighting, second: Sighting) -> float:
    """How unlike one person's two eyes they are. It is infinite if they cannot be."""
    right, left = _in_order(first, second)
    line = left.centre - right.centre
    distance = _distance(right, left)
    size_difference = abs(math.log(right.width / left.width))
    askew = max(abs(degrees_of((turn(eye.tilt) / line) ** 2)) / 2 for eye in (right, left))
    sides_swapped = right.side == "left" and left.side == "right"
    if (
        min(right.odds, left.odds) < MIN_PAIRED_ODDS
        or right.odds + left.odds < _MIN_ODDS_OF_PAIR
        or distance > (_MAX_FACE_DISTANCE_APART if sides_swapped else _MAX_DISTANCE)
        or size_difference > math.log(_MAX_SIZE_RATIO)
        or askew > _MAX_TILT_DIFFERENCE
    ):
        return math.inf
    wrong_sides = (right.side == "left") + (left.side == "right")
    return 2 * abs(math.log(distance / _TYPICAL_DISTANCE)) + 2 * size_difference + askew / 30 + wrong_sides


def _paired(first: Sighting, second: Sighting) -> Person:
    """In a face, the line through both eyes tells their tilt and sides better than either does."""
    right, left = _in_order(first, second)
    if _distance(right, left) < _MIN_FACE_DISTANCE:
        are_told = {right.side, left.side} == {"left", "right"}
        if are_told:
            return (right, left) if right.side == "right" else (left, right)
        return replace(right, left_odds=-_SIDE_OF_PAIR), replace(left, left_odds=_SIDE_OF_PAIR)
    tilt = degrees_of(left.centre - right.centre)
    return replace(right, tilt=tilt, left_odds=-_SIDE_OF_PAIR), replace(left, tilt=tilt, left_odds=_SIDE_OF_PAIR)
