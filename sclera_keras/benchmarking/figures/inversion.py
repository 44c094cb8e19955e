"""What a holder of the key can make of a stored template. These are simple searches: a better one can only do more."""

import numpy as np

from sclera_keras.protection.hasher import Hasher
from sclera_keras.protection.keyed import KeyedHasher, RotationHasher, signed_root
from sclera_keras.protection.ksh import KernelHasher

_PROJECTION_ROUNDS = 4
_DISTANCE_FROM_MEAN = 0.3  # of a guess, as a share of the mean's length
_BLENDING_ROUNDS = 10
_ANCHORS_PER_ROUND = 3
_BLEND_SHARES = (0.1, 0.3)  # how far a guess may move towards an anchor in one round
_SIGN_SHARPNESS = 3  # tanh(3 x) is a smooth stand-in for the sign of x


def find_features(hasher: Hasher, templates: np.ndarray) -> np.ndarray:
    """Search, with the key alone, for features that hash close to `templates`, uint8 (n, bits / 8)."""
    if isinstance(hasher, RotationHasher):
        return hasher.rotation.estimate(templates)
    signs = 2 * np.unpackbits(templates, axis=1).astype(np.float32) - 1
    if isinstance(hasher, KeyedHasher):
        return _project_back(hasher, signs)
    assert isinstance(hasher, KernelHasher)
    return np.stack([_blend_anchors(hasher, target) for target in signs])


def _project_back(hasher: KeyedHasher, signs: np.ndarray) -> np.ndarray:
    """The hyperplanes' signed sum points the way that the features did. Each round mends the bits still wrong."""
    direction = signs @ hasher.hyperplanes
    distance = _DISTANCE_FROM_MEAN * np.linalg.norm(hasher.mean_)
    for _ in range(_PROJECTION_ROUNDS):
        offset = distance * direction / np.linalg.norm(direction, axis=1, keepdims=True)
        features = np.maximum(hasher.mean_ + offset, 0) ** 2  # the hash works on square roots
        wrong_bits = signs - np.sign(hasher.project(features))
        direction += wrong_bits @ hasher.hyperplanes
    return features


def _blend_anchors(hasher: KernelHasher, target_signs: np.ndarray) -> np.ndarray:
    """Start from the best anchor, and keep mixing in whichever helps most."""
    anchor_projections = hasher.project(hasher.anchors_)
    spread = anchor_projections.std(axis=0)
    anchor_projections /= spread

    best = np.argmax(np.tanh(anchor_projections) @ target_signs)
    blend = hasher.anchors_[best]
    projection = anchor_projections[best]
    for _ in range(_BLENDING_ROUNDS):
        error = np.tanh(_SIGN_SHARPNESS * projection) - target_signs
        error_growth = (anchor_projections - projection) @ error
        promising = hasher.anchors_[np.argsort(error_growth)[:_ANCHORS_PER_ROUND]]
        moves = [blend + share * (promising - blend) for share in _BLEND_SHARES]
        candidates = np.concatenate([[blend], *moves])
        projections = hasher.project(candidates) / spread
        best = np.argmax(np.tanh(_SIGN_SHARPNESS * projections) @ target_signs)
        blend = candidates[best]
        projection = projections[best]
    return blend


def closest_photographs(found: np.ndarray, photographs: np.ndarray) -> np.ndarray:
    """For each row of `found`, the closest row of `photographs`, by the cosine of their offsets from the mean."""
    roots = signed_root(photographs)
    average = roots.mean(axis=0)
    departures = roots - average
    similarity = (signed_root(found) - average) @ departures.T / np.linalg.norm(departures, axis=1)
    return np.argmax(similarity, axis=1)
