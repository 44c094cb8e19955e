"""Coye's filter (2015): what is darker than its surroundings, after local equalisation."""

import cv2
import numpy as np

from sclera_keras.pipeline.classical.common import equalised, squashed

THRESHOLD_OFFSET = 0.008  # the author's, taken off the ISODATA threshold
MIN_THRESHOLD = 1 / 255  # one grey level
ISODATA_TOLERANCE = 1e-5  # the iteration stops at a smaller change


def coye(image: np.ndarray, mask: np.ndarray, window: int = 9, least_area: int = 100) -> np.ndarray:
    """How far equalised lightness lies below its mean over `window`. Thresholded at 0.5, it is the author's result.

    Connected parts of under `least_area` pixels are halved, so that they lie below 0.5.
    """
    lightness = equalised(cv2.cvtColor(image, cv2.COLOR_RGB2Lab)[..., 0])
    local_mean = cv2.blur(lightness, (window, window))
    darkness = np.maximum(local_mean - lightness, 0) * mask
    threshold = max(isodata(darkness[mask]) - THRESHOLD_OFFSET, MIN_THRESHOLD)
    vessels = squashed(darkness, threshold)

    _, labels, statistics, _ = cv2.connectedComponentsWithStats((vessels > 0.5).astype(np.uint8))
    is_small = statistics[:, cv2.CC_STAT_AREA] < least_area
    in_small_part = is_small[labels.astype(int)] & (labels > 0)
    return np.where(in_small_part, vessels / 2, vessels)


def isodata(values: np.ndarray) -> float:
    """Ridler and Calvard's threshold, which lies midway between the means of the values on its two sides."""
    threshold = float(values.mean())
    previous = np.inf
    while abs(threshold - previous) > ISODATA_TOLERANCE and values.min() <= threshold < values.max():
        previous = threshold
        above = values > threshold
        threshold = float(values[above].mean() + values[~above].mean()) / 2
    return threshold
