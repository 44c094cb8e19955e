"""The `ksh` scheme: anchored kernel hashing (Raja et al.), after supervised hashing with kernels (Liu et al. 2012).

The symbols are theirs. K is the centred kernel matrix, S says which samples share an identity, R is what the bits so
far leave of r·S, a is one bit's projection, and h = sign(Ka) is that bit of every sample.
"""

from collections.abc import Callable

import numpy as np
from scipy import linalg
from sklearn.metrics.pairwise import euclidean_distances

from sclera_keras.errors import InputError
from sclera_keras.protection.distances import chi2
from sclera_keras.protection.hasher import FEWEST_SAMPLES, Hasher, in_chunks, membership
from sclera_keras.protection.secret import permutation, signs

KERNELS = ("auto", "chi2", "euclidean", "hamming")

_ALIKE_TOLERANCE = 1e-4  # relative; above the rounding of float32 distances
_RANK_TOLERANCE = 1e-5  # of K's largest singular value
_MAX_STEP_HALVINGS = 30
_CONVERGED = 1e-3  # the loss's relative change in one step


class KernelHasher(Hasher):
    """Learns bits that agree within an identity and differ between identities. It is made for a closed set.

    The fitted hash holds real samples as its anchors, so it is as sensitive as they are.

    Args:
        bits: A template's length, a multiple of 8.
        anchors: The most samples to keep as anchors. The default is that of Raja et al. At most half are kept, or else
            every key would have the same ones, and so the same bits in another order.
        kernel: The distance to them: "chi2", squared "euclidean", "hamming" between samples cut at their mean, or
            "auto", which is χ² where no value is negative and Euclidean otherwise.
        steps: The most steps of sigmoid smoothing for each bit. The default is that of Liu et al.
        secret: 32 bytes, or None for a new secret at each `fit`.

    Attributes:
        kernel_: The distance in use, never "auto".
        anchors_: float32 (anchors, length).
        cuts_: The samples' mean, float32 (length,).
        sigma_: The mean distance from a sample to an anchor.
        kernel_means_: What centres K, float64 (anchors,).
        projections_: float64 (anchors, bits).
    """

    STORED = ("kernel_", "anchors_", "cuts_", "sigma_", "kernel_means_", "projections_")

    def __init__(
        self, bits: int = 256, anchors: int = 100, kernel: str = "auto", steps: int = 500, secret: bytes | None = None
    ) -> None:
        self.bits = bits
        self.anchors = anchors
        self.kernel = kernel
        self.steps = steps
        self.secret = secret

    def project(self, samples: np.ndarray) -> np.ndarray:
        """Project the samples' centred kernel values. Under χ², a negative value raises `InputError`."""
        return (self._kernel_values(self._distances(samples)) - self.kernel_means_) @ self.projections_

    def _fit(self, samples: np.ndarray, identities: np.ndarray) -> None:
        self.kernel_ = self._choose_kernel(samples)
        self.anchors_ = samples[self._choose_anchors(identities)]
        self.cuts_ = samples.mean(0)
        distances = np.concatenate([self._distances(chunk) for chunk in in_chunks(samples)])
        if np.allclose(distances, distances[0], rtol=_ALIKE_TOLERANCE, atol=0):
            raise InputError("the samples are all alike, so there is nothing to fit")

        self.sigma_ = distances.mean()
        kernel_values = self._kernel_values(distances)
        self.kernel_means_ = kernel_values.mean(0)
        projections = learn_projections(kernel_values - self.kernel_means_, identities, self.bits, self.steps)
        # Any anchors lead to much the same first bits. A keyed order and sign hide that, and change no distance.
        order = permutation(self.secret_, "ksh bit order", self.bits)
        self.projections_ = projections[:, order] * signs(self.secret_, "ksh bit signs", self.bits)

    def _stored_shapes(self) -> dict[str, tuple[int, ...]]:
        anchors, length = np.size(self.kernel_means_), self.n_features_in_
        return {
            "anchors_": (anchors, length),
            "cuts_": (length,),
            "sigma_": (),
            "kernel_means_": (anchors,),
            "projections_": (anchors, self.bits),
        }

    def _choose_kernel(self, samples: np.ndarray) -> str:
        if self.kernel not in KERNELS:
            raise InputError(f"unknown kernel {self.kernel!r}: expected one of {', '.join(KERNELS)}")
        if self.kernel != "auto":
            return self.kernel
        return "chi2" if samples.min() >= 0 else "euclidean"

    def _choose_anchors(self, identities: np.ndarray) -> np.ndarray:
        """The numbers of one sample from each identity in a keyed order, then of a second from each, and so on."""
        shuffled = permutation(self.secret_, "ksh samples", len(identities))
        rank_of_identity = permutation(self.secret_, "ksh users", identities.max() + 1)
        grouped = shuffled[np.argsort(rank_of_identity[identities[shuffled]], kind="stable")]
        groups = rank_of_identity[identities[grouped]]
        index_in_group = np.arange(len(groups)) - np.searchsorted(groups, groups)
        count = min(self.anchors, max(len(identities) // 2, FEWEST_SAMPLES))
        return grouped[np.argsort(index_in_group, kind="stable")[:count]]

    def _distances(self, samples: np.ndarray) -> np.ndarray:
        """(samples, anchors)."""
        anchors = self.anchors_
        if self.kernel_ == "chi2":
            if samples.min() < 0:
                raise InputError("the χ² kernel takes no negative value")
            return chi2(samples, anchors)
        if self.kernel_ == "hamming":
            samples = samples > self.cuts_
            anchors = anchors > self.cuts_
        return euclidean_distances(samples.astype(float), anchors.astype(float), squared=True)

    def _kernel_values(self, distances: np.ndarray) -> np.ndarray:
        return np.exp(-distances / (2 * self.sigma_))


class Residue:
    """R = r·S − HHᵀ for r `bits`. S is +1 within an identity and −1 elsewhere, and H holds the bits found so far.

    It is never written out, only applied: `residue @ y`, for y of shape (samples,) or (samples, columns).
    """

    def __init__(self, identities: np.ndarray, bits: int) -> None:
        self._identities = identities
        self._membership = membership(identities)
        self._bits = bits
        self._codes = np.empty((bits, len(identities)), np.float32)
        self._found = 0

    def __matmul__(self, y: np.ndarray) -> np.ndarray:
        own_identity_sums = (self._membership @ y)[self._identities]
        s_times_y = 2 * own_identity_sums - y.sum(0)
        codes = self._codes[: self._found]
        return self._bits * s_times_y - codes.T @ (codes @ y.astype(np.float32))

    def subtract(self, code: np.ndarray) -> None:
        """Account for one more bit, R −= hhᵀ, where the `code` h is ±1 for each sample."""
        self._codes[self._found] = code
        self._found += 1


def learn_projections(kernel: np.ndarray, identities: np.ndarray, bits: int, steps: int) -> np.ndarray:
    """Learn one bit at a time, by spectral relaxation and then up to `steps` steps of sigmoid smoothing.

    From the centred `kernel` K (samples, anchors), it gives A (anchors, bits). The bits are the signs of KA.
    """
    # In an orthonormal basis U of K's columns, KᵀRK a = λ KᵀK a is a plain eigenproblem, even if anchors repeat.
    left_vectors, singular_values, right_vectors = linalg.svd(kernel, full_matrices=False)
    kept = singular_values > _RANK_TOLERANCE * singular_values[0]
    basis = np.asfortranarray(left_vectors[:, kept], np.float32)
    basis_to_anchors = right_vectors[kept].T / singular_values[kept]
    residue = Residue(identities, bits)
    residue_in_basis = (basis.T @ (residue @ basis)).astype(float)

    def gain(a: np.ndarray) -> float:
        """hᵀRh."""
        code = _sign(basis @ a)
        return float(code @ (residue @ code))

    def smoothed_loss(a: np.ndarray) -> tuple[float, np.ndarray]:
        """−yᵀRy and its gradient, where y is h made smooth."""
        y = np.tanh(basis @ a / 2)
        r_times_y = residue @ y
        return -float(y @ r_times_y), -basis.T @ (r_times_y * (1 - y * y))

    projections = []
    for _ in range(bits):
        # Scaled so that ‖Ka‖² is the number of samples.
        relaxed = (_top_eigenvector(residue_in_basis) * np.sqrt(len(kernel))).astype(np.float32)
        smoothed = _nesterov(smoothed_loss, relaxed, steps)
        best = max(relaxed, smoothed, key=gain)
        code = _sign(basis @ best)
        residue.subtract(code)
        residue_in_basis -= np.outer(code @ basis, code @ basis)
        projections.append(basis_to_anchors @ best)
    return np.stack(projections, 1)


def _sign(values: np.ndarray) -> np.ndarray:
    """±1, and never 0."""
    return np.where(values > 0, np.float32(1), np.float32(-1))


def _top_eigenvector(symmetric: np.ndarray) -> np.ndarray:
    last = len(symmetric) - 1
    _, vectors = linalg.eigh(symmetric, subset_by_index=[last, last])
    return vectors[:, 0]


def _nesterov(
    loss_and_gradient: Callable[[np.ndarray], tuple[float, np.ndarray]], start: np.ndarray, steps: int
) -> np.ndarray:
    """Accelerated descent with a backtracked step size, until the loss all but stops falling."""
    point = start
    lookahead = start
    previous_loss = np.inf
    step_size = 0.0
    for step in range(steps):
        loss, gradient = loss_and_gradient(lookahead)
        squared_gradient = float(gradient @ gradient)
        if not squared_gradient:
            break
        if not step_size:  # the first try moves as far as the start is long
            step_size = float(np.linalg.norm(start) / np.sqrt(squared_gradient))
        for _ in range(_MAX_STEP_HALVINGS):
            new_point = lookahead - step_size * gradient
            new_loss, _ = loss_and_gradient(new_point)
            if new_loss <= loss - step_size * squared_gradient / 2:  # Armijo's condition
                break
            step_size /= 2

        momentum = step / (step + 3)
        lookahead = new_point + momentum * (new_point - point)
        point = new_point
        if abs(previous_loss - new_loss) < _CONVERGED * abs(new_loss):
            break
        previous_loss = new_loss
    return point
