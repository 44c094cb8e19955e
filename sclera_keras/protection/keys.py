"""A key: the secret and the fitted hash, kept in a file apart from the gallery."""

import hashlib
import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from sclera_keras.errors import InputError
from sclera_keras.io.files import read_arrays, write_arrays
from sclera_keras.metrics.thresholds import DEFAULT_PAIR_FAR, Threshold, fit_threshold
from sclera_keras.protection.bsif import Periocular
from sclera_keras.protection.distances import agreement
from sclera_keras.protection.hasher import Hasher
from sclera_keras.protection.keyed import KeyedHasher
from sclera_keras.protection.ksh import KernelHasher

FORMAT = 1
HASHERS: dict[str, type[Hasher]] = {"ksh": KernelHasher, "keyed": KeyedHasher}
FEWEST_EYES = 6
_STRICTEST = 0.9  # fitted to very few eyes, `ksh` would ask for a score that its own eyes do not reach


@dataclass(frozen=True, eq=False)
class Key:
    """Turns periocular features into revocable templates."""

    scheme: str  # a key of HASHERS
    hasher: Hasher
    filters: str  # the fingerprint of the BSIF filters that it was fitted under
    threshold: Threshold  # for a gallery that has not been calibrated

    @classmethod
    def fit(cls, scheme: str, labelled: Sequence[tuple[str, Periocular]]) -> "Key":
        """A new secret, and a hash fitted to photographs labelled by eye."""
        if scheme not in HASHERS:
            raise InputError(f"unknown scheme {scheme!r}: expected one of {', '.join(HASHERS)}")
        names, eyes = np.unique([label for label, _ in labelled], return_inverse=True)
        if len(names) < FEWEST_EYES:
            raise InputError(f"fitting a key takes photographs of at least {FEWEST_EYES} eyes: got {len(names)}")
        filters, *others = {sample.fingerprint for _, sample in labelled}
        if others:
            raise InputError("the photographs were read with different BSIF filters")
        features = np.stack([sample.require_usable().features for _, sample in labelled])
        # Eyes that a hash was fitted to look further apart than newcomers will, so a trial fit leaves some out.
        strangers = []
        for fold in range(3):
            unseen = eyes % 3 == fold
            codes = HASHERS[scheme]().fit(features[~unseen], eyes[~unseen]).transform(features[unseen][:1000])
            strangers.append(agreement(codes, codes)[np.less.outer(eyes[unseen][:1000], eyes[unseen][:1000])])
        value, per_decade = fit_threshold(np.concatenate(strangers), DEFAULT_PAIR_FAR)
        return cls(
            scheme,
            HASHERS[scheme]().fit(features, eyes),
            filters,
            Threshold(min(value, _STRICTEST), per_decade).within(1),
        )

    def protect(self, sample: Periocular) -> np.ndarray:
        """The template, as packed bits."""
        if sample.fingerprint != self.filters:
            raise InputError(
                f"the key was fitted under BSIF filters {self.filters}, but these are {sample.fingerprint}"
            )
        return self.hasher.transform(sample.require_usable().features[None])[0]

    @cached_property
    def fingerprint(self) -> str:
        """Tells keys apart, and tells nothing of them."""
        return hashlib.sha256(b"".join(array.tobytes() for array in self._arrays().values())).hexdigest()[:16]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a file that its owner alone can read. An existing file is never replaced: a gallery may need it."""
        header = {
            "format": FORMAT,
            "scheme": self.scheme,
            "parameters": self.hasher.public_params(),
            "filters": self.filters,
            "threshold": self.threshold,
        }
        write_arrays(Path(path), {"header": np.array(json.dumps(header)), **self._arrays()}, secret=True)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Key":
        """From a file that `save` wrote. It holds plain arrays, and can run no code."""
        arrays = read_arrays(Path(path), "key file")
        try:
            header = json.loads(str(arrays["header"]))
            if header["format"] != FORMAT:
                raise InputError(f"{path}: key format {header['format']} needs a newer sclera_keras")
            hasher = HASHERS[header["scheme"]](**header["parameters"])
            fitted: dict[str, Any] = {name: arrays[name][()] for name in hasher.STORED}
            hasher.__dict__.update(fitted, secret_=arrays["secret"].tobytes(), n_features_in_=int(arrays["length"]))
            return cls(header["scheme"], hasher, header["filters"], Threshold(*header["threshold"]))
        except (KeyError, TypeError, json.JSONDecodeError):
            raise InputError(f"{path}: not a key file, or a damaged one") from None

    def _arrays(self) -> dict[str, np.ndarray]:
        return {
            "secret": np.frombuffer(self.hasher.secret_, np.uint8),
            "length": np.array(self.hasher.n_features_in_, "<i8"),
            **{name: np.asarray(getattr(self.hasher, name)) for name in self.hasher.STORED},
        }
