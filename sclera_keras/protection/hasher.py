"""What the two protection schemes share."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from sclera_keras.errors import InputError
from sclera_keras.protection.secret import SECRET_BYTES, new_secret

FEWEST_SAMPLES = 4
CHUNK = 1000  # samples at a time, which bounds the memory
_FEWEST_IDENTITIES = 2
_MAX_STORED_BITS = 2**15
_MAX_STORED_LENGTH = 2**20


class Hasher(TransformerMixin, BaseEstimator, ABC):
    """A scikit-learn transformer from descriptors of a fixed length to packed bits.

    Attributes:
        STORED: The names of the fitted arrays. With the parameters and the secret, they are the whole hash.
        bits: A template's length, a multiple of 8.
        secret: 32 bytes, or None for a new secret at each `fit`.
        secret_: The secret that it was fitted under.
    """

    STORED: ClassVar[tuple[str, ...]]
    bits: int
    secret: bytes | None

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn the hash.

        Args:
            X: Descriptors, float (samples, length).
            y: The identity of each, as any labels, (samples,).

        Returns:
            This hasher.

        Raises:
            InputError: There are too few samples or identities, or a parameter is out of range.
            ValueError: The arrays have the wrong shapes, or values that are not finite.
        """
        samples, labels = validate_data(self, X, y, dtype=np.float32, ensure_min_samples=0)
        names, identities = np.unique(labels, return_inverse=True)
        if len(samples) < FEWEST_SAMPLES or len(names) < _FEWEST_IDENTITIES:
            raise InputError(
                f"fitting takes at least {FEWEST_SAMPLES} samples of at least {_FEWEST_IDENTITIES} identities: "
                f"got {len(samples)} of {len(names)}"
            )
        if self.bits < 8 or self.bits % 8:
            raise InputError(f"`bits` must be a positive multiple of 8, got {self.bits}")
        self.secret_ = new_secret() if self.secret is None else self.secret
        self._fit(samples, identities)
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Make templates.

        Args:
            X: Descriptors, float (samples, length).

        Returns:
            uint8 (samples, bits / 8), highest bit first. A bit is set where `project` is positive.

        Raises:
            NotFittedError: `fit` has not been called.
            ValueError: The descriptors have another length than those that were fitted, or are not finite.
        """
        check_is_fitted(self)
        samples = validate_data(self, X, dtype=np.float32, reset=False)
        return np.concatenate([np.packbits(self.project(chunk) > 0, axis=1) for chunk in in_chunks(samples)])

    @abstractmethod
    def project(self, samples: np.ndarray) -> np.ndarray:
        """The values whose signs are the templates: from unchecked float32 (samples, length) to (samples, bits)."""

    @abstractmethod
    def _fit(self, samples: np.ndarray, identities: np.ndarray) -> None:
        """Set the `STORED` arrays. `identities` are numbered from 0, with no gap."""

    def is_whole(self) -> bool:
        """Whether its parameters and `STORED` arrays, as they came from a file, fit together."""
        has_sizes = isinstance(self.bits, int) and 0 < self.bits <= _MAX_STORED_BITS and not self.bits % 8
        if not (has_sizes and 0 < self.n_features_in_ <= _MAX_STORED_LENGTH and len(self.secret_) == SECRET_BYTES):
            return False
        arrays = {name: np.asarray(getattr(self, name)) for name in self._stored_shapes()}
        return all(
            arrays[name].shape == shape and arrays[name].dtype.kind == "f" and np.isfinite(arrays[name]).all()
            for name, shape in self._stored_shapes().items()
        )

    def _stored_shapes(self) -> dict[str, tuple[int, ...]]:
        return {}

    def public_params(self) -> dict[str, int | float | str]:
        """The constructor's parameters by name, less the secret."""
        return {name: value for name, value in self.get_params().items() if name != "secret"}

    def __repr__(self, N_CHAR_MAX: int = 0) -> str:
        arguments = ", ".join(f"{name}={value!r}" for name, value in self.public_params().items())
        return f"{type(self).__name__}({arguments})"

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        """scikit-learn's notebook diagram would show the secret."""
        return {"text/plain": repr(self)}

    _repr_html_ = None


def in_chunks(samples: np.ndarray) -> Iterator[np.ndarray]:
    """Views of up to `CHUNK` rows each, in order."""
    return (samples[start : start + CHUNK] for start in range(0, len(samples), CHUNK))


def membership(identities: np.ndarray) -> csr_array:
    """Sparse float32 (identities, samples), which sums rows by identity. `identities` are numbered from 0."""
    count = len(identities)
    return csr_array((np.ones(count, np.float32), (identities, np.arange(count))))
