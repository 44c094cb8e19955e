"""Adaptive Gaussian thresholding (AGT) of a vessel map, without TensorFlow. `image_ops` has it for a graph."""

import cv2
import numpy as np

from sclera_keras.errors import InputError


def check_window(window: int) -> None:
    """Raises `InputError` unless a `window` is odd and at least 3, or 0."""
    if window and (window < 3 or window % 2 == 0):
        raise InputError(f"AGT's window is an odd number from 3, or 0 for none: got {window}")


def above_local_mean(probability: np.ndarray, window: int) -> np.ndarray:
    """Subtract each pixel's Gaussian-weighted local mean. AGT's offset is a threshold on the result.

    Args:
        probability: float32 (rows, columns) in 0-1.
        window: The neighbourhood's side in pixels, an odd number. 0 leaves the map as it is.

    Returns:
        float32 (rows, columns) in -1 to 1. A map of only 0 and 1 has been thresholded already, and stays as it is.
    """
    check_window(window)
    if not window or np.isin(probability, (0, 1)).all():
        return probability
    return probability - cv2.GaussianBlur(probability, (window, window), 0, borderType=cv2.BORDER_REPLICATE)
