"""Steps that several of the vessel filters share."""

import cv2
import numpy as np

CLAHE_CLIP_LIMIT = 3.55  # MATLAB's default of 0.01, which the authors used, in OpenCV's terms
CLAHE_TILES = (8, 8)  # as in Coye's program


def equalised(grey: np.ndarray) -> np.ndarray:
    """Even out local contrast, by contrast-limited adaptive histogram equalisation (CLAHE).

    Args:
        grey: uint8 (rows, columns).

    Returns:
        float32 (rows, columns) in 0-1.
    """
    clahe = cv2.createCLAHE(CLAHE_CLIP_LIMIT, CLAHE_TILES)
    return clahe.apply(np.ascontiguousarray(grey)) / np.float32(255)


def squashed(response: np.ndarray, half: float) -> np.ndarray:
    """Bring a filter's response into 0-1, keeping the order of its positive values.

    Args:
        response: Numbers of any size. Negatives become 0.
        half: The response that becomes 0.5.

    Returns:
        float32, of the same shape.
    """
    positive = np.maximum(response, 0).astype(np.float32)
    return positive / (positive + np.float32(max(half, 1e-12)))


def median_positive(response: np.ndarray) -> float:
    """Find the threshold at which Miura et al. make their maps binary.

    Args:
        response: A filter's response, of any shape.

    Returns:
        The median of its positive values, or 1 if it has none.
    """
    positive = response[response > 0]
    return float(np.median(positive)) if positive.size else 1.0


def shifted(padded: np.ndarray, border: int, down: int, across: int) -> np.ndarray:
    """Show each pixel's neighbour in its place, without copying.

    Args:
        padded: A plane with `border` pixels added all round.
        border: At least as large as either offset.
        down: The neighbour's offset in rows.
        across: Its offset in columns.

    Returns:
        A view, of the plane's size before padding.
    """
    rows, columns = padded.shape
    return padded[border + down : rows - border + down, border + across : columns - border + across]
