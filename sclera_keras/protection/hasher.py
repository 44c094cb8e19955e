"""What the two protection schemes share."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from sclera_keras.errors import InputError
from sclera_keras.protection.secret import new_secret

FEWEST_SAMPLES = 4
CHUNK = 1000  # samples at a time, which bounds the memory


class Hasher(TransformerMixin, BaseEstimator, ABC):
    """A scikit-learn transformer from fixed-length descriptors to packed bits, uint8 (samples, bits / 8)."""

    STORED: ClassVar[tuple[str, ...]]  # the fitted arrays, which with the parameters and the secret are all of it
    bits: int
    secret: bytes | None

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn from descriptors (samples, length) and the identity of each. With no `secret`, a new one is drawn."""
        samples, labels = validate_data(self, X, y, dtype=np.float32, ensure_min_samples=0)
        names, identities = np.unique(labels, return_inverse=True)
        if len(samples) < FEWEST_SAMPLES or len(names) < 2:
            raise InputError(
                f"fitting takes at least {FEWEST_SAMPLES} samples of at least 2 identities: "
                f"got {len(samples)} of {len(names)}"
            )
        if self.bits < 8 or self.bits % 8:
            raise InputError(f"`bits` must be a positive multiple of 8, got {self.bits}")
        self.secret_ = new_secret() if self.secret is None else self.secret
        self._fit(samples, identities)
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        """The templates."""
        check_is_fitted(self)
        samples = validate_data(self, X, dtype=np.float32, reset=False)
        chunks = (samples[start : start + CHUNK] for start in range(0, len(samples), CHUNK))
        return np.concatenate([np.packbits(self.project(chunk) > 0, axis=1) for chunk in chunks])

    @abstractmethod
    def project(self, samples: np.ndarray) -> np.ndarray:
        """The (samples, bits) values whose signs are the templates."""

    @abstractmethod
    def _fit(self, samples: np.ndarray, identities: np.ndarray) -> None:
        """`identities` are numbered from 0."""

    def public_params(self) -> dict[str, Any]:
        """The parameters, less the secret."""
        return {name: value for name, value in self.get_params().items() if name != "secret"}

    def __repr__(self, N_CHAR_MAX: int = 0) -> str:
        return (
            f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in self.public_params().items())})"
        )

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        """scikit-learn's notebook diagram would show the secret."""
        return {"text/plain": repr(self)}

    _repr_html_ = None


def membership(identities: np.ndarray) -> Any:
    """A sparse (identities, samples) matrix of ones, which sums rows by identity."""
    from scipy.sparse import csr_array

    return csr_array((np.ones(len(identities), np.float32), (identities, np.arange(len(identities)))))
