"""The `keyed` scheme: the signs of keyed random projections, after within-class whitening where that is needed."""

from functools import cached_property
from typing import Self

import numpy as np
from sklearn.utils.extmath import randomized_svd

from sclera_keras.protection.hasher import Hasher, membership
from sclera_keras.protection.rotation import Rotation
from sclera_keras.protection.secret import new_secret, signs

_POWER_ITERATIONS = 3  # of the randomised SVD


class KeyedHasher(Hasher):
    """Damps the ways in which photographs of one eye differ, and keeps the signs of random projections.

    It stores a mean and some axes of variation, pooled over everyone, and no sample. What it learns is about cameras
    rather than people, so newcomers enrol with no refit.

    Args:
        bits: A template's length, a multiple of 8.
        directions: The most axes of variation to damp.
        softness: An axis whose variance is this times the mean of those kept is halved in power.
        secret: 32 bytes, or None for a new secret at each `fit`.

    Attributes:
        mean_: Of the samples' `signed_root`, float32 (length,).
        axes_: Orthonormal, the most variable first, float32 (axes, length).
        damping_: The share of each axis that is taken away, float32 (axes,), from 0 to 1.
    """

    STORED = ("mean_", "axes_", "damping_")

    def __init__(
        self, bits: int = 4096, directions: int = 256, softness: float = 0.1, secret: bytes | None = None
    ) -> None:
        self.bits = bits
        self.directions = directions
        self.softness = softness
        self.secret = secret

    def project(self, samples: np.ndarray) -> np.ndarray:
        """Whiten the samples, and project them on the `hyperplanes`. Shapes are as in `Hasher.project`."""
        centred = signed_root(samples) - self.mean_
        nuisance = (centred @ self.axes_.T * self.damping_) @ self.axes_
        return (centred - nuisance) @ self.hyperplanes.T

    @cached_property
    def hyperplanes(self) -> np.ndarray:
        """Their normals, float32 (bits, length) of ±1. They come from the secret alone, so they are not stored."""
        length = len(self.mean_)
        return signs(self.secret_, "keyed hyperplanes", self.bits * length).reshape(self.bits, length)

    def _stored_shapes(self) -> dict[str, tuple[int, ...]]:
        axes, length = np.size(self.damping_), self.n_features_in_
        return {"mean_": (length,), "axes_": (axes, length), "damping_": (axes,)}

    def _fit(self, samples: np.ndarray, identities: np.ndarray) -> None:
        self.__dict__.pop("hyperplanes", None)  # those of an earlier fit's secret
        deviations = signed_root(samples)
        self.mean_ = deviations.mean(0)
        class_sizes = np.bincount(identities).astype(np.float32)
        class_means = membership(identities) @ deviations / class_sizes[:, None]
        for row, identity in zip(deviations, identities, strict=True):
            row -= class_means[identity]  # in place, to spare a copy of all the samples

        rank = min(self.directions, len(samples) - len(class_means), samples.shape[1])
        if not (rank and deviations.any()):  # one photograph of each eye shows no variation
            self.axes_ = deviations[:0].copy()
            self.damping_ = np.zeros(0, np.float32)
            return
        _, singular_values, self.axes_ = randomized_svd(deviations, rank, n_iter=_POWER_ITERATIONS, random_state=0)
        variances = singular_values**2
        self.damping_ = 1 - 1 / np.sqrt(1 + variances / (self.softness * np.mean(variances)))


class RotationHasher(Hasher):
    """Keeps the signs of a keyed `Rotation`. It learns nothing, so it is for descriptors whose mean is already 0."""

    STORED = ()

    def __init__(self, bits: int = 8192, secret: bytes | None = None) -> None:
        self.bits = bits
        self.secret = secret

    def for_length(self, length: int) -> Self:
        """In place of `fit`, for descriptors of this `length`."""
        self.secret_ = new_secret() if self.secret is None else self.secret
        self.n_features_in_ = length
        return self

    def project(self, samples: np.ndarray) -> np.ndarray:
        """Shapes are as in `Hasher.project`."""
        return self.rotation.project(samples)

    @property
    def rotation(self) -> Rotation:
        """It comes from the secret alone, so it is not stored."""
        return Rotation(self.secret_, "keyed rotation", self.n_features_in_, self.bits)

    def _fit(self, samples: np.ndarray, identities: np.ndarray) -> None:
        pass


def signed_root(samples: np.ndarray) -> np.ndarray:
    """Square roots, with their signs kept. Between histograms, squared distance after this is close to χ²."""
    return np.copysign(np.sqrt(np.abs(samples)), samples)
