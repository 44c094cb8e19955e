"""Within-class whitening, then the signs of keyed random projections."""

from functools import cached_property

import numpy as np
from sklearn.utils.extmath import randomized_svd

from sclera_keras.protection import secret as keyed
from sclera_keras.protection.hasher import Hasher, membership


class KeyedHasher(Hasher):
    """Damps the ways in which photographs of one eye differ, and keeps the sign of `bits` random projections.

    It stores the mean and at most `directions` axes of variation, pooled over everyone, and no sample. What it learns
    is about cameras rather than people, so newcomers enrol with no refit. An axis whose variance is `softness` times
    the mean of those kept is halved in power.
    """

    STORED = ("mean_", "axes_", "damping_")

    def __init__(
        self, bits: int = 4096, directions: int = 256, softness: float = 0.1, secret: bytes | None = None
    ) -> None:
        self.bits, self.directions, self.softness, self.secret = bits, directions, softness, secret

    def project(self, samples: np.ndarray) -> np.ndarray:
        centred = signed_root(samples) - self.mean_
        return (centred - (centred @ self.axes_.T * self.damping_) @ self.axes_) @ self.hyperplanes.T

    @cached_property
    def hyperplanes(self) -> np.ndarray:
        """(bits, length) of ±1. They come from the secret alone, so they are not stored."""
        return keyed.signs(self.secret_, "keyed hyperplanes", self.bits * len(self.mean_)).reshape(self.bits, -1)

    def _fit(self, samples: np.ndarray, identities: np.ndarray) -> None:
        self.__dict__.pop("hyperplanes", None)
        deviations, members = signed_root(samples), membership(identities)
        self.mean_ = deviations.mean(0)
        centres = members @ deviations / np.bincount(identities).astype(np.float32)[:, None]
        for row, identity in zip(deviations, identities, strict=True):
            row -= centres[identity]
        rank = min(self.directions, len(samples) - len(centres), samples.shape[1])
        if not (rank and deviations.any()):  # one photograph of each eye shows no variation
            self.axes_, self.damping_ = deviations[:0].copy(), np.zeros(0, np.float32)
            return
        _, spreads, self.axes_ = randomized_svd(deviations, rank, n_iter=3, random_state=0)
        self.damping_ = 1 - 1 / np.sqrt(1 + spreads**2 / (self.softness * np.mean(spreads**2)))


def signed_root(samples: np.ndarray) -> np.ndarray:
    """Between histograms, Euclidean distance after this is close to χ²."""
    return np.copysign(np.sqrt(np.abs(samples)), samples)
