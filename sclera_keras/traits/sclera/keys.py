"""Making a key for the sclera. It goes with no preset: the gallery records that."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from sclera_keras.errors import InputError
from sclera_keras.eye import Description
from sclera_keras.matching.code import CODE_LENGTH, VesselField, level_pattern
from sclera_keras.metrics.thresholds import DEFAULT_PAIR_FAR, Threshold, fit_threshold
from sclera_keras.protection.keyed import RotationHasher
from sclera_keras.protection.keys import FEWEST_EYES, FOLDS, Key, check_scheme
from sclera_keras.protection.ksh import KernelHasher
from sclera_keras.traits.sclera.base import ScleraTrait
from sclera_keras.traits.sclera.protected import under

# Set on rendered eyes and real close-ups, for 0.1 % false matches against three enrolled photographs.
CODE_THRESHOLD = Threshold(value=8.5, per_decade=0.75)
_MAX_SCORED = 300  # photographs, whose pairs grow as their square


def new_key(scheme: str, labelled: Iterable[tuple[str, Description]] = ()) -> Key:
    """Draw a secret.

    Args:
        scheme: `keyed` or `ksh`.
        labelled: Usable eyes, each after its label. `ksh` is fitted to them. `keyed` does not read them.

    Raises:
        InputError: The scheme is unknown, or is `ksh` and there are too few eyes.
    """
    if check_scheme(scheme) == "keyed":
        return keyed_key()
    pairs = [(label, level_pattern(eye)) for label, eye in labelled]
    names, eyes = np.unique([label for label, _ in pairs], return_inverse=True)
    if len(names) < FEWEST_EYES:
        raise InputError(f"fitting a key takes usable photographs of at least {FEWEST_EYES} eyes: got {len(names)}")
    patterns = [pattern for _, pattern in pairs]
    codes = np.stack([VesselField(pattern).code() for pattern in patterns])
    impostors = []
    for fold in range(FOLDS):  # the eyes that a hash was fitted to look further apart than newcomers will
        held_out = eyes % FOLDS == fold
        scored = np.flatnonzero(held_out)[:_MAX_SCORED].tolist()
        trial = kernel_key(codes[~held_out], eyes[~held_out])
        impostors.append(_impostor_scores(trial, [patterns[index] for index in scored], eyes[scored]))
    threshold = fit_threshold(np.concatenate(impostors), DEFAULT_PAIR_FAR).within(top=1)
    return replace(kernel_key(codes, eyes), threshold=threshold)


def keyed_key(secret: bytes | None = None) -> Key:
    """A `keyed` key, which is no more than its `secret`: a new one by default."""
    return Key("keyed", RotationHasher(secret=secret).for_length(CODE_LENGTH), "", CODE_THRESHOLD, ScleraTrait.name)


def kernel_key(codes: np.ndarray, eyes: np.ndarray, secret: bytes | None = None) -> Key:
    """A `ksh` key for these vessel `codes` of these `eyes`, under a `secret`. Its threshold is yet to be set."""
    return Key("ksh", KernelHasher(secret=secret).fit(codes, eyes), "", Threshold(1, 0), ScleraTrait.name)


def _impostor_scores(key: Key, patterns: Sequence[np.ndarray], eyes: np.ndarray) -> np.ndarray:
    trait = under(key)
    templates = [trait.of_pattern(pattern) for pattern in patterns]
    return np.array([trait.scores(probe, templates) for probe in templates])[np.not_equal.outer(eyes, eyes)]
