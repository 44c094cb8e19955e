"""A key: the secret and the fitted hash, kept in a file apart from the gallery."""

import hashlib
import json
import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NotRequired, TypedDict

import numpy as np

from sclera_keras.errors import DamagedFile, FingerprintMismatch, InputError, check_format
from sclera_keras.io.files import read_arrays, write_arrays
from sclera_keras.metrics.thresholds import DEFAULT_PAIR_FAR, Threshold, fit_threshold
from sclera_keras.protection.bsif import Periocular
from sclera_keras.protection.distances import agreement
from sclera_keras.protection.hasher import Hasher
from sclera_keras.protection.keyed import KeyedHasher, RotationHasher
from sclera_keras.protection.ksh import KernelHasher
from sclera_keras.protection.sealing import SealingKey, sealing_key_in

FORMAT = 2  # It adds the trait. A key for the periocular trait needs none, and is saved in format 1.
HASHERS: dict[str, type[Hasher]] = {"ksh": KernelHasher, "keyed": KeyedHasher}
_OTHER_HASHERS: dict[tuple[str, str], type[Hasher]] = {("sclera", "keyed"): RotationHasher}  # by trait and scheme

FOLDS = 3
FEWEST_EYES = 2 * FOLDS  # each fold needs a pair of different eyes
_MAX_SCORED_PER_FOLD = 1000  # samples, whose pairs grow as their square
_MAX_THRESHOLD = 0.9  # fitted to very few eyes, `ksh` would ask for a score that its own eyes do not reach
_FINGERPRINT_DIGITS = 16


class _Header(TypedDict):
    """The JSON that a key file holds beside its arrays."""

    format: int
    scheme: str
    parameters: dict[str, int | float | str]
    filters: str
    threshold: tuple[float, float]
    trait: NotRequired[str]


@dataclass(frozen=True, eq=False)
class Key:
    """Turns features into revocable templates. `fit` and `protect` are for the periocular traits.

    Attributes:
        scheme: "ksh" or "keyed".
        hasher: Fitted, with its secret.
        filters: The fingerprint of the BSIF filters that it was fitted under. Empty for the sclera.
        threshold: On the share of equal bits, for a gallery that has not been calibrated.
        trait: The name of the trait whose samples it was fitted to.
    """

    scheme: str
    hasher: Hasher
    filters: str
    threshold: Threshold
    trait: str = Periocular.trait

    @classmethod
    def fit(cls, scheme: str, labelled: Sequence[tuple[str, Periocular]]) -> "Key":
        """Draw a new secret, and fit a hash and its threshold.

        Args:
            scheme: "ksh" or "keyed".
            labelled: Samples from `Bsif`, each after the name of its eye. Give several of each eye. Those that
                are refused for their quality are left out.

        Returns:
            The key, which is not yet saved.

        Raises:
            InputError: The scheme is unknown, or there are fewer than `FEWEST_EYES` eyes with a usable sample.
            FingerprintMismatch: The samples were read with different filters.
            UnusablePhotograph: One of them is blank.
        """
        check_scheme(scheme)
        usable = [(label, sample) for label, sample in labelled if not sample.require_contrast().fault]
        names, eyes = np.unique([label for label, _ in usable], return_inverse=True)
        if len(names) < FEWEST_EYES:
            raise InputError(f"fitting a key takes usable photographs of at least {FEWEST_EYES} eyes: got {len(names)}")
        filters, *other_filters = {sample.fingerprint for _, sample in labelled}
        if other_filters:
            raise FingerprintMismatch("the photographs were read with different BSIF filters")

        features = np.stack([sample.features for _, sample in usable])
        threshold = _threshold_for_newcomers(HASHERS[scheme], features, eyes)
        hasher = HASHERS[scheme]().fit(features, eyes)
        return cls(scheme, hasher, filters, threshold, usable[0][1].trait)

    def protect(self, sample: Periocular) -> np.ndarray:
        """Make a template.

        Args:
            sample: From `Bsif`.

        Returns:
            Packed bits, uint8 (bits / 8,).

        Raises:
            FingerprintMismatch: The sample was read with other filters than the key's.
            UnusablePhotograph: It is refused.
        """
        if sample.fingerprint != self.filters:
            raise FingerprintMismatch(
                f"the key was fitted under BSIF filters {self.filters}, but these are {sample.fingerprint}"
            )
        return self.hasher.transform(sample.require_usable().features[None])[0]

    @cached_property
    def fingerprint(self) -> str:
        """16 hexadecimal digits of the key's SHA-256, by which a gallery knows its key."""
        content = b"".join(array.tobytes() for array in self._arrays().values())
        return hashlib.sha256(content).hexdigest()[:_FINGERPRINT_DIGITS]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a file that its owner alone can read.

        Args:
            path: A new file. An existing one is never replaced, since a gallery may need it.

        Raises:
            InputError: The file exists.
            WriteError: It cannot be written.
        """
        header = _Header(
            format=1,
            scheme=self.scheme,
            parameters=self.hasher.public_params(),
            filters=self.filters,
            threshold=self.threshold,
        )
        if self.trait != Periocular.trait:
            header["format"] = FORMAT
            header["trait"] = self.trait
        write_arrays(Path(path), {"header": np.array(json.dumps(header)), **self._arrays()}, secret=True)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Key | SealingKey":
        """Read a key file. It holds plain arrays, and can run no code.

        Args:
            path: A file that `save` wrote, in any format.

        Returns:
            The key, with the fingerprint that it was saved with. A sealed gallery's is a `SealingKey`.

        Raises:
            InputError: There is no such file.
            DamagedFile: It is damaged, or is not a key.
            NewerFormat: A later release wrote it.
        """
        arrays = read_arrays(Path(path), "key file")
        if sealing := sealing_key_in(Path(path), arrays):
            return sealing
        try:
            header: _Header = json.loads(str(arrays["header"]))
            check_format(path, "key", header["format"], FORMAT)
            trait = header.get("trait", Periocular.trait)
            hasher = _OTHER_HASHERS.get((trait, header["scheme"]), HASHERS[header["scheme"]])(**header["parameters"])
            hasher.secret_ = arrays["secret"].tobytes()
            hasher.n_features_in_ = int(arrays["length"])
            for name in hasher.STORED:
                setattr(hasher, name, arrays[name][()])  # a scalar comes back out of its array
            threshold = Threshold(*header["threshold"])
            are_numbers = all(type(each) in (int, float) and 0 <= each < math.inf for each in threshold)
            are_names = isinstance(trait, str) and isinstance(header["filters"], str)
            if not (hasher.is_whole() and are_numbers and threshold.value and are_names):
                raise ValueError
            return cls(header["scheme"], hasher, header["filters"], threshold, trait)
        except InputError:
            raise
        except (KeyError, TypeError, ValueError):
            raise DamagedFile(f"{path}: not a key file, or a damaged one") from None

    def _arrays(self) -> dict[str, np.ndarray]:
        """What is saved. The fingerprint depends on their order and their dtypes."""
        return {
            "secret": np.frombuffer(self.hasher.secret_, np.uint8),
            "length": np.array(self.hasher.n_features_in_, "<i8"),
            **{name: np.asarray(getattr(self.hasher, name)) for name in self.hasher.STORED},
        }


def check_scheme(scheme: str) -> str:
    """The `scheme`, or `InputError` if there is none of that name."""
    if scheme not in HASHERS:
        raise InputError(f"unknown scheme {scheme!r}: expected one of {', '.join(HASHERS)}")
    return scheme


def _threshold_for_newcomers(hasher_class: type[Hasher], features: np.ndarray, eyes: np.ndarray) -> Threshold:
    """By cross-validation, since the eyes that a hash was fitted to look further apart than newcomers will."""
    impostor_scores = []
    for fold in range(FOLDS):
        held_out = eyes % FOLDS == fold
        hasher = hasher_class().fit(features[~held_out], eyes[~held_out])
        scored = np.flatnonzero(held_out)[:_MAX_SCORED_PER_FOLD]
        templates = hasher.transform(features[scored])
        different_eyes = np.less.outer(eyes[scored], eyes[scored])  # each pair once
        impostor_scores.append(agreement(templates, templates)[different_eyes])
    fitted = fit_threshold(np.concatenate(impostor_scores), DEFAULT_PAIR_FAR)
    return Threshold(min(fitted.value, _MAX_THRESHOLD), fitted.per_decade).within(top=1)
