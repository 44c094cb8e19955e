"""Adaptive Gaussian thresholding of the photograph itself."""

import cv2
import numpy as np

from sclera_keras.pipeline.classical.common import squashed


def agt(image: np.ndarray, mask: np.ndarray, window: int = 21, offset: float = 5) -> np.ndarray:
    """How far green lies below its Gaussian mean over `window`. At 0.5, it is OpenCV's threshold with C = `offset`."""
    green = image[..., 1].astype(np.float32)
    mean = cv2.GaussianBlur(green, (window, window), 0, borderType=cv2.BORDER_REPLICATE)
    return squashed(mean - green, offset) * mask
