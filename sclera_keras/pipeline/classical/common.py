"""Steps that several of the vessel filters share."""

import cv2
import numpy as np

CLAHE_CLIP_LIMIT = 3.55  # MATLAB's default of 0.01, which the authors used, in OpenCV's terms
CLAHE_TILES = (8, 8)  # as in Coye's program


def equalised(grey: np.ndarray) -> np.ndarray:
    """Apply contrast-limited adaptive histogram equalisation (CLAHE) to a uint8 plane, giving float32 in 0-1."""
    clahe = cv2.createCLAHE(CLAHE_CLIP_LIMIT, CLAHE_TILES)
    return clahe.apply(np.ascontiguousarray(grey)) / np.float32(255)


def squashed(response: np.ndarray, half: float) -> np.ndarray:
    """Map a response to float32 in 0-1, in order: negatives become 0, and `half` becomes 0.5."""
    positive = np.maximum(response, 0).astype(np.float32)
    return positive / (positive + np.float32(max(half, 1e-12)))


def median_positive(response: np.ndarray) -> float:
    """The median of the positive values, or 1 if there are none. Miura et al. threshold their maps there."""
    positive = response[response > 0]
    return float(np.median(positive)) if positive.size else 1.0


def shifted(padded: np.ndarray, border: int, down: int, across: int) -> np.ndarray:
    """A view of a plane that was padded by `border`, in which each pixel shows its neighbour at this offset."""
    rows, columns = padded.shape
    return padded[border + down : rows - border + down, border + across : columns - border + across]
