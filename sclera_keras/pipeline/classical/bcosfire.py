"""B-COSFIRE (Azzopardi et al. 2015): a line is where all the points along it respond to a difference of Gaussians."""

from typing import NamedTuple

import cv2
import numpy as np

from sclera_keras.pipeline.classical.common import equalised, shifted, squashed

POINT_SPACING = 2  # pixels between the points of a bar, as in the paper
ORIENTATION_STEP = 15  # degrees, likewise
HALF_RESPONSE = 0.03  # the summed response that is shown as 0.5; it changes no pixel's rank


class Bar(NamedTuple):
    """One filter's settings. Lengths are in pixels.

    Attributes:
        sigma: σ of the outer Gaussian. The inner one has half of it.
        length: L, the distance from the centre to the furthest point.
        sigma0: σ₀. A point at distance ρ may be out of place by σ′ = (σ₀ + αρ) / 6.
        alpha: α, how fast that tolerance grows.
    """

    sigma: float
    length: float
    sigma0: float
    alpha: float


CHASE_DB1 = (Bar(4.8, 18, 3, 0.2), Bar(4.3, 34, 1, 0.1))  # the authors' symmetric and asymmetric filters for that set


def bcosfire(image: np.ndarray, mask: np.ndarray, scale: float = 1, bars: tuple[Bar, Bar] = CHASE_DB1) -> np.ndarray:
    """Add the symmetric filter, for vessels, to the asymmetric one, for their ends. `scale` multiplies σ and L."""
    inverted = 1 - equalised(image[..., 1])
    symmetric, asymmetric = (bar._replace(sigma=bar.sigma * scale, length=bar.length * scale) for bar in bars)
    lines = response(inverted, symmetric, symmetric=True)
    ends = response(inverted, asymmetric, symmetric=False)
    return squashed(lines + ends, HALF_RESPONSE) * mask


def response(plane: np.ndarray, bar: Bar, symmetric: bool) -> np.ndarray:
    """Apply one filter to a plane with bright vessels: the geometric mean over the bar's points, at its best angle."""
    contrast = cv2.GaussianBlur(plane, (0, 0), bar.sigma / 2) - cv2.GaussianBlur(plane, (0, 0), bar.sigma)
    # In logarithms the geometric mean is a sum, and a Gaussian-weighted maximum is separable.
    log_contrast = np.log(np.maximum(contrast, np.float32(1e-7)))
    border = int(bar.length) + 1
    padded = np.pad(log_contrast, border, "edge")

    radii = list(range(0, int(bar.length) + 1, POINT_SPACING))
    at_radius = {radius: _weighted_maximum(padded, (bar.sigma0 + bar.alpha * radius) / 6) for radius in radii}
    opposite = [-radius for radius in radii[1:]] if symmetric else []
    points = radii + opposite

    best = np.full_like(plane, -np.inf)
    for angle in np.radians(np.arange(0, 180 if symmetric else 360, ORIENTATION_STEP)):
        total = np.zeros_like(plane)
        for point in points:
            down = round(point * np.sin(angle))
            across = round(point * np.cos(angle))
            total += shifted(at_radius[abs(point)], border, down, across)
        np.maximum(best, total, out=best)
    return np.exp(best / len(points))


def _weighted_maximum(logs: np.ndarray, sigma: float) -> np.ndarray:
    """The largest Gaussian-weighted value within 3σ of each pixel, in logarithms; one axis at a time."""
    for axis in (0, 1):
        best = logs.copy()
        source = np.moveaxis(logs, axis, 0)
        target = np.moveaxis(best, axis, 0)  # a view, so writing to it fills `best`
        for distance in range(1, int(np.ceil(3 * sigma)) + 1):
            weighted = source - np.float32(0.5 * (distance / sigma) ** 2)
            np.maximum(target[distance:], weighted[:-distance], out=target[distance:])
            np.maximum(target[:-distance], weighted[distance:], out=target[:-distance])
        logs = best
    return logs
