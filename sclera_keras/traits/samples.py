"""What can be told of a sample of any trait. Only a sample that shows vessels has a side and a gaze."""

from sclera_keras.eye import Description
from sclera_keras.matching.sphere import estimate_gaze
from sclera_keras.pipeline import limits
from sclera_keras.pipeline.presets import templates_match
from sclera_keras.traits.sampling import Sample

# Where each gaze moves the iris in the picture, as x + iy with y down.
_DIRECTIONS = {"left": 1, "right": -1, "straight": 0, "up": -1j}
# In the units of `estimate_gaze`. Real eyes that all look ahead differ by up to 0.35 across, so that alone is weak.
_MIN_MOVE_AS_NAMED = 0.1
_MIN_MOVE_ACROSS = 0.4


def eye_in(sample: Sample) -> Description | None:
    """The eye whose vessels a sample shows. None for a sample of the skin alone."""
    return sample if isinstance(sample, Description) else getattr(sample, "eye", None)


def side_of(sample: Sample) -> str:
    """`left`, `right`, or empty where it is not known."""
    eye = eye_in(sample)
    return eye.side if eye else ""


def is_turned(sample: Sample) -> bool:
    """Whether its picture had to be turned upright."""
    eye = eye_in(sample)
    return eye is not None and eye.is_turned


def near_limit(sample: Sample) -> str:
    """Advice, if a usable sample is so poor that its owner will often be missed. Otherwise it is empty."""
    eye = eye_in(sample)
    return limits.near_limit(eye.quality) if eye else ""


def are_a_pair(first: Sample, second: Sample) -> bool:
    """Whether they are the two eyes of one person in one picture, or frames of one challenge."""
    ours, theirs = (getattr(eye_in(each) or each, "pair", 0) for each in (first, second))
    return bool(ours) and ours == theirs


def share_a_gaze(first: Sample, second: Sample) -> bool:
    """Whether they look so nearly the same way that they would match if they were of one eye.

    They count as different only where the named gazes differ, and the iris has moved as those names say.
    """
    ours, theirs = eye_in(first), eye_in(second)
    if ours is None or theirs is None:
        return True
    move = estimate_gaze(ours.pattern > 0) - estimate_gaze(theirs.pattern > 0)
    if not (ours.gaze and theirs.gaze):  # a user's descriptor model may name none
        return abs(move.real) < _MIN_MOVE_ACROSS
    named = complex(_DIRECTIONS[ours.gaze] - _DIRECTIONS[theirs.gaze])
    return not named or (move * named.conjugate()).real / abs(named) < _MIN_MOVE_AS_NAMED


def can_compare(stored: str, given: str, sample: Sample | None = None) -> bool:
    """Whether samples with the `given` fingerprint may be set against templates with the `stored` one.

    A fingerprint is one or two joined by `+`. Only a preset's, which comes first, may differ.
    """
    stored_first, _, stored_rest = stored.partition("+")
    given_first, _, given_rest = given.partition("+")
    eye = None if sample is None else eye_in(sample)
    is_named = eye is not None and stored_first in eye.matches
    return stored_rest == given_rest and (is_named or templates_match(stored_first, given_first))
