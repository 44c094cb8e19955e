"""What a holder of the key can make of a stored template. These are simple searches: a better one can only do more."""

import numpy as np

from sclera_keras.protection.hasher import Hasher
from sclera_keras.protection.keyed import KeyedHasher, signed_root
from sclera_keras.protection.ksh import KernelHasher


def find_features(hasher: Hasher, templates: np.ndarray) -> np.ndarray:
    """For each template, histograms that hash close to it, found from the key alone."""
    signs = 2 * np.unpackbits(templates, axis=1).astype(np.float32) - 1
    if isinstance(hasher, KeyedHasher):
        return _project_back(hasher, signs)
    assert isinstance(hasher, KernelHasher)
    return np.stack([_blend_anchors(hasher, wanted) for wanted in signs])


def _project_back(hasher: KeyedHasher, signs: np.ndarray) -> np.ndarray:
    """The hyperplanes' signed sum points the way that the features did. Each round mends the bits still wrong."""
    direction = signs @ hasher.hyperplanes
    length = 0.3 * np.linalg.norm(hasher.mean_)
    for _ in range(4):
        roots = np.maximum(hasher.mean_ + length * direction / np.linalg.norm(direction, axis=1, keepdims=True), 0)
        direction += (signs - np.sign(hasher.project(roots**2))) @ hasher.hyperplanes
    return roots**2


def _blend_anchors(hasher: KernelHasher, wanted: np.ndarray) -> np.ndarray:
    """Start from the best anchor, and keep mixing in whichever helps most."""
    anchors = hasher.project(hasher.anchors_)
    spread = anchors.std(0)
    anchors /= spread
    blend = hasher.anchors_[np.argmax(np.tanh(anchors) @ wanted)]
    reached = anchors[np.argmax(np.tanh(anchors) @ wanted)]
    for _ in range(10):
        promising = np.argsort((anchors - reached) @ (np.tanh(3 * reached) - wanted))[:3]
        trials = np.concatenate(
            [[blend], *(blend + share * (hasher.anchors_[promising] - blend) for share in (0.1, 0.3))]
        )
        projected = hasher.project(trials) / spread
        best = np.argmax(np.tanh(3 * projected) @ wanted)
        blend, reached = trials[best], projected[best]
    return blend


def closest_photographs(found: np.ndarray, photographs: np.ndarray) -> np.ndarray:
    """For each row of `found`, the row of unprotected features that departs from the average in the likest way."""
    found, photographs = (signed_root(rows) - signed_root(photographs).mean(0) for rows in (found, photographs))
    return np.argmax(found @ photographs.T / np.linalg.norm(photographs, axis=1), axis=1)
