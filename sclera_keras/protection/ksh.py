"""Anchored kernel hashing (Raja et al.), after supervised hashing with kernels (Liu et al. 2012)."""

from collections.abc import Callable

import numpy as np
from scipy import linalg
from sklearn.metrics.pairwise import euclidean_distances

from sclera_keras.errors import InputError
from sclera_keras.protection import secret as keyed
from sclera_keras.protection.distances import chi2
from sclera_keras.protection.hasher import CHUNK, Hasher, membership

KERNELS = ("auto", "chi2", "euclidean", "hamming")


class KernelHasher(Hasher):
    """Learns bits that agree within an identity and differ between identities. It is made for a closed set.

    The fitted hash holds up to `anchors` real samples, so it is as sensitive as they are. `kernel` names the distance
    to them: "chi2", squared "euclidean", "hamming" between samples cut at their mean, or "auto", which is χ² where no
    value is negative and Euclidean otherwise. `steps` limits the sigmoid smoothing of each bit.
    """

    STORED = ("kernel_", "anchors_", "cuts_", "sigma_", "kernel_means_", "projections_")

    def __init__(
        self, bits: int = 256, anchors: int = 100, kernel: str = "auto", steps: int = 500, secret: bytes | None = None
    ) -> None:
        self.bits, self.anchors, self.kernel, self.steps, self.secret = bits, anchors, kernel, steps, secret

    def project(self, samples: np.ndarray) -> np.ndarray:
        return (np.exp(-self._distances(samples) / (2 * self.sigma_)) - self.kernel_means_) @ self.projections_

    def _fit(self, samples: np.ndarray, identities: np.ndarray) -> None:
        if self.kernel not in KERNELS:
            raise InputError(f"unknown kernel {self.kernel!r}: expected one of {', '.join(KERNELS)}")
        self.kernel_ = self.kernel if self.kernel != "auto" else "chi2" if samples.min() >= 0 else "euclidean"
        self.anchors_, self.cuts_ = samples[self._choose_anchors(identities)], samples.mean(0)
        distances = np.concatenate([self._distances(samples[i : i + CHUNK]) for i in range(0, len(samples), CHUNK)])
        if np.allclose(distances, distances[0], rtol=1e-4, atol=0):
            raise InputError("the samples are all alike, so there is nothing to fit")
        self.sigma_ = distances.mean()
        kernel = np.exp(-distances / (2 * self.sigma_))
        self.kernel_means_ = kernel.mean(0)
        projections = learn_projections(kernel - self.kernel_means_, identities, self.bits, self.steps)
        # Any anchors lead to much the same first bits. A keyed order and sign hide that, and change no distance.
        order = keyed.permutation(self.secret_, "ksh bit order", self.bits)
        self.projections_ = projections[:, order] * keyed.signs(self.secret_, "ksh bit signs", self.bits)

    def _choose_anchors(self, identities: np.ndarray) -> np.ndarray:
        """One sample each from users in a keyed order, then a second each, and so on."""
        shuffled = keyed.permutation(self.secret_, "ksh samples", len(identities))
        users = keyed.permutation(self.secret_, "ksh users", identities.max() + 1)[identities[shuffled]]
        by_user = np.argsort(users, kind="stable")
        turn = np.arange(len(users)) - np.searchsorted(users[by_user], users[by_user])
        return shuffled[by_user][np.argsort(turn, kind="stable")[: self.anchors]]

    def _distances(self, samples: np.ndarray) -> np.ndarray:
        if self.kernel_ == "chi2":
            if samples.min() < 0:
                raise InputError("the χ² kernel takes no negative value")
            return chi2(samples, self.anchors_)
        anchors = self.anchors_
        if self.kernel_ == "hamming":
            samples, anchors = samples > self.cuts_, anchors > self.cuts_
        return euclidean_distances(samples.astype(float), anchors.astype(float), squared=True)


class Residue:
    """R = r·S − HHᵀ, where S is +1 within an identity and −1 elsewhere. It is applied, and never written out."""

    def __init__(self, identities: np.ndarray, bits: int) -> None:
        self._identities, self._members, self._bits = identities, membership(identities), bits
        self._codes, self._found = np.empty((bits, len(identities)), np.float32), 0

    def __matmul__(self, y: np.ndarray) -> np.ndarray:
        codes = self._codes[: self._found]
        return self._bits * (2 * (self._members @ y)[self._identities] - y.sum(0)) - codes.T @ (
            codes @ y.astype(np.float32)
        )

    def subtract(self, code: np.ndarray) -> None:
        """R −= hhᵀ."""
        self._codes[self._found] = code
        self._found += 1


def learn_projections(kernel: np.ndarray, identities: np.ndarray, bits: int, steps: int) -> np.ndarray:
    """A (anchors, bits), one bit at a time, from the centred kernel matrix K (samples, anchors)."""
    count = len(kernel)
    # In the orthonormal basis U of K's columns, KᵀRK a = λ KᵀK a is a plain eigenproblem, even if anchors repeat.
    basis, scales, rotation = linalg.svd(kernel, full_matrices=False)
    kept = scales > 1e-5 * scales[0]
    basis, to_anchors = np.asfortranarray(basis[:, kept], np.float32), rotation[kept].T / scales[kept]
    residue = Residue(identities, bits)
    reduced = (basis.T @ (residue @ basis)).astype(float)

    def gain(a: np.ndarray) -> float:
        code = _sign(basis @ a)
        return float(code @ (residue @ code))

    def smoothed_loss(a: np.ndarray) -> tuple[float, np.ndarray]:
        y = np.tanh(basis @ a / 2)
        pull = residue @ y
        return -float(y @ pull), -basis.T @ (pull * (1 - y * y))

    projections = []
    for _ in range(bits):
        # Spectral relaxation, scaled so that ‖Ka‖² is the number of samples.
        top = linalg.eigh(reduced, subset_by_index=[len(reduced) - 1] * 2)[1][:, 0]
        relaxed = (top * np.sqrt(count)).astype(np.float32)
        best = max(relaxed, _nesterov(smoothed_loss, relaxed, steps), key=gain)
        code = _sign(basis @ best)
        residue.subtract(code)
        reduced -= np.outer(code @ basis, code @ basis)
        projections.append(to_anchors @ best)
    return np.stack(projections, 1)


def _sign(values: np.ndarray) -> np.ndarray:
    return np.where(values > 0, np.float32(1), np.float32(-1))


def _nesterov(
    loss_and_gradient: Callable[[np.ndarray], tuple[float, np.ndarray]], start: np.ndarray, steps: int
) -> np.ndarray:
    """Accelerated descent with a backtracked step, until the loss all but stops falling."""
    point, ahead, last, stride = start, start, np.inf, 0.0
    for step in range(steps):
        loss, gradient = loss_and_gradient(ahead)
        slope = float(gradient @ gradient)
        if not slope:
            break
        stride = stride or float(np.linalg.norm(start) / np.sqrt(slope))
        for _ in range(30):
            moved = ahead - stride * gradient
            reached = loss_and_gradient(moved)[0]
            if reached <= loss - stride * slope / 2:
                break
            stride /= 2
        point, ahead = moved, moved + step / (step + 3) * (moved - point)
        if abs(last - reached) < 1e-3 * abs(reached):
            break
        last = reached
    return point
