"""Adaptive Gaussian thresholding of the photograph itself."""

import cv2
import numpy as np

from sclera_keras.pipeline.classical.common import squashed


def agt(image: np.ndarray, mask: np.ndarray, window: int = 21, offset: float = 5) -> np.ndarray:
    """Measure how far green lies below its Gaussian-weighted local mean.

    Args:
        image: RGB uint8 (rows, columns, 3).
        mask: bool (rows, columns): where to look.
        window: The neighbourhood's side in pixels, an odd number.
        offset: The grey levels below the mean that give 0.5.

    Returns:
        float32 (rows, columns) in 0-1. Thresholded at 0.5, it is OpenCV's adaptive threshold with C = `offset`.
    """
    green = image[..., 1].astype(np.float32)
    mean = cv2.GaussianBlur(green, (window, window), 0, borderType=cv2.BORDER_REPLICATE)
    return squashed(mean - green, offset) * mask
