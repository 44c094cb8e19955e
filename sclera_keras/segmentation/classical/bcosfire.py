"""B-COSFIRE (Azzopardi et al. 2015): a line is where all the points along it respond to a difference of Gaussians."""

from typing import NamedTuple

import cv2
import numpy as np

from sclera_keras.segmentation.classical.common import equalised, shifted, squashed


class Bar(NamedTuple):
    """One filter's settings: σ, L, σ₀ and α."""

    sigma: float
    length: float
    sigma0: float
    alpha: float


CHASE_DB1 = (Bar(4.8, 18, 3, 0.2), Bar(4.3, 34, 1, 0.1))  # symmetric, asymmetric


def bcosfire(image: np.ndarray, mask: np.ndarray, scale: float = 1, bars: tuple[Bar, Bar] = CHASE_DB1) -> np.ndarray:
    """The sum of the symmetric filter and the asymmetric one, which finds ends. `scale` multiplies σ and L."""
    inverted = 1 - equalised(image[..., 1])
    symmetric, asymmetric = (bar._replace(sigma=bar.sigma * scale, length=bar.length * scale) for bar in bars)
    return squashed(response(inverted, symmetric, True) + response(inverted, asymmetric, False), 0.03) * mask


def response(plane: np.ndarray, bar: Bar, symmetric: bool) -> np.ndarray:
    """The geometric mean over the bar's points, at the best of its orientations, which are 15° apart."""
    contrast = cv2.GaussianBlur(plane, (0, 0), bar.sigma / 2) - cv2.GaussianBlur(plane, (0, 0), bar.sigma)
    # In logarithms the geometric mean is a sum, and a Gaussian-weighted maximum is separable.
    border, radii = int(bar.length) + 1, range(0, int(bar.length) + 1, 2)
    logs = np.pad(np.log(np.maximum(contrast, np.float32(1e-7))), border, "edge")
    tolerant = {radius: _weighted_maximum(logs, (bar.sigma0 + bar.alpha * radius) / 6) for radius in radii}
    points = [*radii, *(-radius for radius in radii[1:] if symmetric)]
    best = np.full_like(plane, -np.inf)
    for angle in np.radians(np.arange(0, 180 if symmetric else 360, 15)):
        total = np.zeros_like(plane)
        for point in points:
            total += shifted(tolerant[abs(point)], border, round(point * np.sin(angle)), round(point * np.cos(angle)))
        np.maximum(best, total, out=best)
    return np.exp(best / len(points))


def _weighted_maximum(logs: np.ndarray, sigma: float) -> np.ndarray:
    for axis in (0, 1):
        best = logs.copy()
        into, source = (np.moveaxis(plane, axis, 0) for plane in (best, logs))
        for reach in range(1, int(np.ceil(3 * sigma)) + 1):
            weighted = source - np.float32(0.5 * (reach / sigma) ** 2)
            np.maximum(into[reach:], weighted[:-reach], out=into[reach:])
            np.maximum(into[:-reach], weighted[reach:], out=into[:-reach])
        logs = best
    return logs
