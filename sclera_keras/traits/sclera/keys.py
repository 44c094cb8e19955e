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
_KERNEL_THRESHOLDS = (0.7, 0.75)  # folds of a few eyes give any value. Real strangers stayed below the first.
_MAX_SCORED = 100  # photographs on each side of a fold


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
    codes = aligned_codes(patterns, eyes)
    impostors = []
    for fold in range(FOLDS):  # a stranger is someone whom the hash was not fitted to
        is_stranger = eyes % FOLDS == fold
        trait = under(kernel_key(codes[~is_stranger], eyes[~is_stranger]))
        owners, strangers = (
            [trait.of_pattern(patterns[index]) for index in np.flatnonzero(chosen)[:_MAX_SCORED]]
            for chosen in (~is_stranger, is_stranger)
        )
        impostors += [trait.scores(stranger, owners) for stranger in strangers]
    fitted = fit_threshold(np.concatenate(impostors), DEFAULT_PAIR_FAR)
    threshold = fitted._replace(value=float(np.clip(fitted.value, *_KERNEL_THRESHOLDS))).within(top=1)
    return replace(kernel_key(codes, eyes), threshold=threshold)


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
    """A `ksh` key for these vessel `codes` of these `eyes`, under a `secret`. Its threshold is yet to be set."""
    return Key("ksh", KernelHasher(secret=secret).fit(codes, eyes), "", Threshold(1, 0), ScleraTrait.name)
