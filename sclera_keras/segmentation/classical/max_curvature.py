"""Maximum curvature (Miura et al. 2007): the centre lines of valleys in the intensity's cross-sections."""

import cv2
import numpy as np

from sclera_keras.segmentation.classical.common import median_positive, shifted, squashed

DIRECTIONS = ((0, 1), (1, 0), (1, 1), (1, -1))  # down, across


def max_curvature(image: np.ndarray, mask: np.ndarray, sigma: float = 5) -> np.ndarray:
    """Cut at 0.5, it is the authors' binary result."""
    curved = zip(curvatures(image[..., 1] / np.float32(255), sigma), DIRECTIONS, strict=True)
    lines = connected(np.sum([run_scores(curvature * mask, direction) for curvature, direction in curved], 0)) * mask
    return squashed(lines, median_positive(lines))


def curvatures(grey: np.ndarray, sigma: float) -> list[np.ndarray]:
    """f″ / (1 + f′²)^1.5 along each of `DIRECTIONS`."""
    x = np.arange(-np.ceil(4 * sigma), np.ceil(4 * sigma) + 1)
    bell = np.exp(-0.5 * (x / sigma) ** 2)
    bell /= bell.sum()
    bend = (x**2 - bell @ x**2) / sigma**4 * bell  # sums to 0, so that brightness alone has no curvature
    taps = (bell, x / sigma**2 * bell, bend)
    fy, fx, fyy, fxx, fxy = (
        cv2.sepFilter2D(grey, cv2.CV_32F, taps[across], taps[down], borderType=cv2.BORDER_REPLICATE)
        for down, across in ((1, 0), (0, 1), (2, 0), (0, 2), (1, 1))
    )
    found = []
    for direction in DIRECTIONS:
        down, across = (np.array(direction) / np.hypot(*direction)).astype(np.float32)
        steepness = 1 + (down * fy + across * fx) ** 2
        second = down**2 * fyy + 2 * down * across * fxy + across**2 * fxx
        found.append(np.where(np.abs(second) > 1e-7, second, 0) / (steepness * np.sqrt(steepness)))
    return found


def run_scores(curvature: np.ndarray, direction: tuple[int, int]) -> np.ndarray:
    """Each run of positive curvature along `direction` puts its peak times its length at the peak's place."""
    # In a flattened plane a direction is a stride. A border of zeros ends every run at the edge.
    padded = np.pad(np.maximum(curvature, 0), ((1, 2), (0, 1)))
    stride = direction[0] * padded.shape[1] + direction[1]
    lines = padded.ravel()[: padded.size // stride * stride].reshape(-1, stride).T.ravel()
    places = np.flatnonzero(lines)
    scores = np.zeros(padded.size, np.float32)
    if len(places):
        values, starts = lines[places], np.flatnonzero(np.diff(places, prepend=-2) > 1)
        peaks, lengths = np.maximum.reduceat(values, starts), np.diff(starts, append=len(places))
        at_peak = np.minimum.reduceat(np.where(values == np.repeat(peaks, lengths), places, len(lines)), starts)
        line, along = np.divmod(at_peak, padded.size // stride)
        scores[along * stride + line] = peaks * lengths
    return scores.reshape(padded.shape)[1:-2, :-1]


def connected(centres: np.ndarray) -> np.ndarray:
    """Joins centres along a line and drops lone ones: the smaller of the best two ahead and the best two behind."""
    padded = np.pad(centres, 2)

    def best_of_two(down: int, across: int) -> np.ndarray:
        return np.maximum(shifted(padded, 2, down, across), shifted(padded, 2, 2 * down, 2 * across))

    return np.maximum.reduce([np.minimum(best_of_two(y, x), best_of_two(-y, -x)) for y, x in DIRECTIONS])
