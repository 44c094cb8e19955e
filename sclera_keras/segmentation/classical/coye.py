"""Coye's filter (2015): what is darker than its surroundings, after local equalisation."""

import cv2
import numpy as np

from sclera_keras.segmentation.classical.common import equalised, squashed


def coye(image: np.ndarray, mask: np.ndarray, window: int = 9, least_area: int = 100) -> np.ndarray:
    """Cut at 0.5, it is the author's binary result: parts under `least_area` pixels are halved to lie below the cut."""
    lightness = equalised(cv2.cvtColor(image, cv2.COLOR_RGB2Lab)[..., 0])
    darker = np.maximum(cv2.blur(lightness, (window, window)) - lightness, 0) * mask
    vessels = squashed(darker, max(isodata(darker[mask]) - 0.008, 1 / 255))
    _, parts, statistics, _ = cv2.connectedComponentsWithStats((vessels > 0.5).astype(np.uint8))
    small = (statistics[:, cv2.CC_STAT_AREA] < least_area).take(parts.astype(int)) & (parts > 0)
    return np.where(small, vessels / 2, vessels)


def isodata(values: np.ndarray) -> float:
    """Ridler and Calvard's threshold: midway between the means of the values on its two sides."""
    threshold, previous = float(values.mean()), np.inf
    while abs(threshold - previous) > 1e-5 and values.min() <= threshold < values.max():
        above = values > threshold
        threshold, previous = float(values[above].mean() + values[~above].mean()) / 2, threshold
    return threshold
