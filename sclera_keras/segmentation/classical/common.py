"""Steps that several of the vessel filters share."""

import cv2
import numpy as np

_CLIP_LIMIT = 3.55  # MATLAB's default of 0.01, which the authors used, in OpenCV's terms


def equalised(grey: np.ndarray) -> np.ndarray:
    """uint8 to float32 in 0-1, by CLAHE on 8x8 tiles."""
    return cv2.createCLAHE(_CLIP_LIMIT, (8, 8)).apply(np.ascontiguousarray(grey)) / np.float32(255)


def squashed(response: np.ndarray, half: float) -> np.ndarray:
    """A response of any size as float32 in 0-1, in the same order, with `half` at 0.5 and negatives at 0."""
    positive = np.maximum(response, 0).astype(np.float32)
    return positive / (positive + np.float32(max(half, 1e-12)))


def median_positive(response: np.ndarray) -> float:
    """Where Miura et al. cut their maps."""
    return float(np.median(response[response > 0])) if (response > 0).any() else 1.0


def shifted(padded: np.ndarray, border: int, down: int, across: int) -> np.ndarray:
    """A view of a plane that was padded by `border`, in which each pixel shows its neighbour at (down, across)."""
    rows, columns = padded.shape
    return padded[border + down : rows - border + down, border + across : columns - border + across]
