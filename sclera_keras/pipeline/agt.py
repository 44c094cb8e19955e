"""Adaptive Gaussian thresholding (AGT), by which Rot et al. make a vessel map binary for scoring."""

import cv2
import numpy as np

from sclera_keras.errors import InputError


def check_window(window: int) -> None:
    """Raise `InputError` unless `window` is odd and at least 3, or is 0."""
    if window and (window < 3 or window % 2 == 0):
        raise InputError(f"AGT's window is an odd number from 3, or 0 for none: got {window}")


def above_local_mean(probability: np.ndarray, window: int) -> np.ndarray:
    """Subtract from a float32 map its Gaussian mean over `window` pixels. AGT thresholds the result.

    The map is returned unchanged if `window` is 0, or if it is binary already.
    """
    check_window(window)
    if not window or np.isin(probability, (0, 1)).all():
        return probability
    return probability - cv2.GaussianBlur(probability, (window, window), 0, borderType=cv2.BORDER_REPLICATE)
