"""Making a key for the sclera. It goes with no preset: the gallery records that."""

from collections.abc import Sequence

import numpy as np

from sclera_keras.matching.code import CODE_LENGTH, VesselField
from sclera_keras.metrics.thresholds import Threshold
from sclera_keras.protection.keyed import RotationHasher
from sclera_keras.protection.keys import Key
from sclera_keras.protection.ksh import KernelHasher
from sclera_keras.traits.sclera.protected import CODE_THRESHOLD
from sclera_keras.traits.sclera.reading import ScleraTrait


def aligned_codes(patterns: Sequence[np.ndarray], eyes: np.ndarray) -> np.ndarray:
    """The codes of level `patterns`, each in the pose that is most like the first of its eye in `eyes`."""
    firsts: dict[object, np.ndarray] = {}
    codes = []
    for field, eye in zip(map(VesselField, patterns), eyes, strict=True):
        poses = field.whole_poses()
        codes.append(poses[np.argmax(poses @ firsts.setdefault(eye, field.code()))])
    return np.stack(codes)


def keyed_key(secret: bytes | None = None) -> Key:
    """A `keyed` key, which is no more than its `secret`: a new one by default."""
    return Key("keyed", RotationHasher(secret=secret).for_length(CODE_LENGTH), "", CODE_THRESHOLD, ScleraTrait.name)


def kernel_key(codes: np.ndarray, eyes: np.ndarray, secret: bytes | None = None) -> Key:
    """A `ksh` key fitted to the vessel `codes` of these `eyes`, for measuring. No new gallery takes one."""
    return Key("ksh", KernelHasher(secret=secret).fit(codes, eyes), "", Threshold(1, 0), ScleraTrait.name)
