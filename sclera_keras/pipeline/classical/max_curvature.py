"""Maximum curvature (Miura et al. 2007): the centre lines of valleys in the intensity's cross-sections."""

import cv2
import numpy as np

from sclera_keras.pipeline.classical.common import median_positive, shifted, squashed

DIRECTIONS = ((0, 1), (1, 0), (1, 1), (1, -1))  # down, across
MIN_SECOND_DERIVATIVE = 1e-7  # anything smaller is rounding error


def max_curvature(image: np.ndarray, mask: np.ndarray, sigma: float = 5) -> np.ndarray:
    """Score the centres of green's valleys at scale `sigma`, and join them. At 0.5, it is the authors' result."""
    green = image[..., 1] / np.float32(255)
    scores = [
        run_scores(curvature * mask, direction)
        for curvature, direction in zip(curvatures(green, sigma), DIRECTIONS, strict=True)
    ]
    lines = connected(np.sum(scores, axis=0)) * mask
    return squashed(lines, median_positive(lines))


def curvatures(grey: np.ndarray, sigma: float) -> list[np.ndarray]:
    """The curvature f″ / (1 + f′²)^1.5 of a plane in 0-1, along each of `DIRECTIONS`. It is positive in valleys."""
    smooth, first, second = _derivative_taps(sigma)

    def filtered(down: np.ndarray, across: np.ndarray) -> np.ndarray:
        return cv2.sepFilter2D(grey, cv2.CV_32F, across, down, borderType=cv2.BORDER_REPLICATE)

    fy = filtered(first, smooth)
    fx = filtered(smooth, first)
    fyy = filtered(second, smooth)
    fxx = filtered(smooth, second)
    fxy = filtered(first, first)

    planes = []
    for direction in DIRECTIONS:
        down, across = (np.array(direction) / np.hypot(*direction)).astype(np.float32)
        slope = down * fy + across * fx
        bend = down**2 * fyy + 2 * down * across * fxy + across**2 * fxx
        bend = np.where(np.abs(bend) > MIN_SECOND_DERIVATIVE, bend, 0)
        steepness = 1 + slope**2
        planes.append(bend / (steepness * np.sqrt(steepness)))
    return planes


def _derivative_taps(sigma: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A Gaussian out to 4σ, and the taps that give its first and second derivative."""
    radius = np.ceil(4 * sigma)
    x = np.arange(-radius, radius + 1)
    gaussian = np.exp(-0.5 * (x / sigma) ** 2)
    gaussian /= gaussian.sum()
    first = x / sigma**2 * gaussian
    # With the sampled variance in place of σ², the taps sum to 0, so that brightness alone has no curvature.
    variance = gaussian @ x**2
    second = (x**2 - variance) / sigma**4 * gaussian
    return gaussian, first, second


def run_scores(curvature: np.ndarray, direction: tuple[int, int]) -> np.ndarray:
    """Score each run of positive curvature along a `direction` by its peak times its length, placed at the peak."""
    # In a flattened plane a direction is a stride. A border of zeros ends every run at the edge.
    padded = np.pad(np.maximum(curvature, 0), ((1, 2), (0, 1)))
    down, across = direction
    stride = down * padded.shape[1] + across
    line_length = padded.size // stride
    lines = padded.ravel()[: line_length * stride].reshape(line_length, stride).T

    peaks, peak_scores = _score_runs(lines.ravel())
    line, step = np.divmod(peaks, line_length)
    scores = np.zeros(padded.size, np.float32)
    scores[step * stride + line] = peak_scores
    return scores.reshape(padded.shape)[1:-2, :-1]


def _score_runs(profile: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each run of values above 0: the index of its first peak, and that peak times the run's length."""
    indices = np.flatnonzero(profile)
    values = profile[indices]
    if not len(indices):
        return indices, values
    starts = np.flatnonzero(np.diff(indices, prepend=-2) > 1)
    lengths = np.diff(starts, append=len(indices))
    heights = np.maximum.reduceat(values, starts)
    is_peak = values == np.repeat(heights, lengths)
    first_peaks = np.minimum.reduceat(np.where(is_peak, indices, len(profile)), starts)
    return first_peaks, heights * lengths


def connected(centres: np.ndarray) -> np.ndarray:
    """Join centres that lie along a line, and drop lone ones.

    A pixel gets the smaller of the best of two ahead and the best of two behind, in the best of `DIRECTIONS`.
    """
    border = 2
    padded = np.pad(centres, border)

    def best_of_two(down: int, across: int) -> np.ndarray:
        return np.maximum(shifted(padded, border, down, across), shifted(padded, border, 2 * down, 2 * across))

    joined = [np.minimum(best_of_two(down, across), best_of_two(-down, -across)) for down, across in DIRECTIONS]
    return np.maximum.reduce(joined)
