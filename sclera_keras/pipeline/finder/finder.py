"""Finding the people in a picture, by their eyes."""

from collections.abc import Sequence

import numpy as np

from sclera_keras.pipeline.finder.inspection import inspect
from sclera_keras.pipeline.finder.people import MIN_LONE_ODDS, MIN_PAIRED_ODDS, distinct, group, overlap
from sclera_keras.pipeline.finder.scanning import scan_coarsely, scan_finely
from sclera_keras.pipeline.finder.sighting import Person, Sighting

MAX_INSPECTED = 64  # proposals from one scan, so a crowd of more than about 30 is not found whole
_CLOSE_UP = 1 / 14  # an iris that takes this share of the picture's longer side leaves no room for another person
_MIN_CLOSE_UP_ODDS = 4.0  # lower than usual, since few things that large can be mistaken for an eye
_MAX_SIZE_RATIO = 3.0  # in a close-up, anything so much smaller than the iris is a reflection or a speck
# In distances between the pupils, from midway between them.
_FACE_CENTRE = 0.3j
_FACE_RADIUS = 1.4
_SMALL_ON_FACE = 0.7  # of the iris. A neighbour's eye would be as large.
_SAME_PROPOSAL = 0.5  # in iris widths, and in the logarithm of their ratio


def find_people(image: np.ndarray) -> list[Person]:
    """Find every open eye in RGB uint8, at any tilt and down to an iris of 20 px. The nearest person comes first."""
    image = np.ascontiguousarray(image)
    eyes = _inspected(image, scan_coarsely(image))
    return _if_close_up(image, eyes) or group(_inspected(image, scan_finely(image), eyes))


def find_close_up(image: np.ndarray) -> list[Person]:
    """As `find_people` for a close-up, for which a small copy is enough. Any other picture gives no people."""
    return _if_close_up(image, _inspected(image, scan_coarsely(image)))


def _if_close_up(image: np.ndarray, eyes: Sequence[Sighting]) -> list[Person]:
    widest = max((eye.width for eye in eyes if eye.odds >= _MIN_CLOSE_UP_ODDS), default=0)
    if widest < _CLOSE_UP * max(image.shape[:2]):
        return []
    return group([eye for eye in eyes if eye.width > widest / _MAX_SIZE_RATIO], _MIN_CLOSE_UP_ODDS)


def _inspected(image: np.ndarray, proposals: Sequence[Sighting], known: Sequence[Sighting] = ()) -> list[Sighting]:
    """Inspect the proposals that no sure eye or face accounts for. Return the distinct eyes, with the `known` ones."""
    eyes = list(known)
    seen: list[Sighting] = []
    faces = _sure_faces(eyes)
    for proposal in sorted(proposals, key=lambda each: -each.odds):
        if len(seen) == MAX_INSPECTED:
            break
        sure = [eye for eye in eyes if eye.odds >= MIN_LONE_ODDS]
        if any(_explains(eye, proposal, image) for eye in sure) or any(_are_alike(proposal, other) for other in seen):
            continue
        if any(_is_on_face(proposal, person) for person in faces):
            continue
        seen.append(proposal)
        if (eye := inspect(image, proposal)) and eye.odds >= MIN_PAIRED_ODDS:
            eyes.append(eye)
            faces = _sure_faces(eyes)
    return distinct(eyes)


def _explains(eye: Sighting, proposal: Sighting, image: np.ndarray) -> bool:
    """Whether a proposal is part of this sure eye, or a speck beside it in a close-up."""
    is_close_up = eye.width >= _CLOSE_UP * max(image.shape[:2])
    is_speck = is_close_up and proposal.width < eye.width / _MAX_SIZE_RATIO
    return is_speck or (overlap(eye, proposal) and proposal.width < _MAX_SIZE_RATIO * eye.width)


def _sure_faces(eyes: Sequence[Sighting]) -> list[Person]:
    return [person for person in group(distinct(eye for eye in eyes if eye.odds >= MIN_LONE_ODDS)) if len(person) == 2]


def _is_on_face(proposal: Sighting, person: Person) -> bool:
    """Whether it is something small on a `person`'s own face, such as a nostril or an earring."""
    right, left = person
    place = (proposal.centre - (right.centre + left.centre) / 2) / (left.centre - right.centre)
    return abs(place - _FACE_CENTRE) < _FACE_RADIUS and proposal.width < _SMALL_ON_FACE * right.width


def _are_alike(first: Sighting, second: Sighting) -> bool:
    is_near = abs(first.centre - second.centre) < _SAME_PROPOSAL * second.width
    return is_near and abs(np.log(first.width / second.width)) < _SAME_PROPOSAL
