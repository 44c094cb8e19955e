"""A small convolutional network, run in NumPy, that measures a periocular picture. weights/bsif has its card."""

from functools import cache

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sclera_keras.io.files import read_arrays
from sclera_keras.io.weights import WEIGHTS

# The kernel's side, the stride and the channels of each convolution. All but the first pad their input by one pixel.
LAYERS = ((4, 4, 32), (3, 2, 40), (3, 2, 64), (3, 2, 80), (3, 1, 80))
CAUSES = ("blurred", "noisy", "overlaid")
OUTPUTS = ("eye", "shared_texture", "convergence", *CAUSES)

_DETAIL_SIGMA = 1.5  # pixels
_CONTRAST_BOX = (9, 9)  # pixels
_CONTRAST_FLOOR = 0.3  # grey levels: about what rounding leaves


def input_planes(grey: np.ndarray) -> np.ndarray:
    """From uint8 (128, 128) to float32 (128, 128, 2): the standardised picture, and its detail at an even contrast.

    BSIF keeps only signs, so it responds to a faint pattern on smooth skin as it does to a strong one.
    """
    levels = grey.astype(np.float32)
    detail = levels - cv2.GaussianBlur(levels, (0, 0), _DETAIL_SIGMA)
    contrast = cv2.blur(np.abs(detail), _CONTRAST_BOX) + _CONTRAST_FLOOR
    mean, deviation = (value.item() for value in cv2.meanStdDev(grey))
    return cv2.merge([(levels - mean) / (deviation + 1), detail / contrast])


def predict(grey: np.ndarray) -> dict[str, float]:
    """The `OUTPUTS` of uint8 (128, 128): the log odds of an eye, the logs of two measures, and each cause's logit."""
    weights = _shipped_weights()
    maps = input_planes(grey)
    for index, (side, stride, channels) in enumerate(LAYERS):
        if index:
            maps = _padded(maps)
        windows = sliding_window_view(maps, (side, side), axis=(0, 1))[::stride, ::stride]
        patches = windows.transpose(0, 1, 3, 4, 2).reshape(len(windows) ** 2, -1)
        responses = patches @ weights[f"kernel{index}"].reshape(-1, channels) + weights[f"bias{index}"]
        maps = np.maximum(responses, 0).reshape(len(windows), len(windows), channels)
    pooled = np.concatenate([maps.mean((0, 1)), maps.max((0, 1))])
    return dict(zip(OUTPUTS, (pooled @ weights["kernel"] + weights["bias"]).tolist(), strict=True))


def _padded(maps: np.ndarray) -> np.ndarray:
    rows, columns, channels = maps.shape
    padded = np.zeros((rows + 2, columns + 2, channels), np.float32)  # several times as quick as np.pad
    padded[1:-1, 1:-1] = maps
    return padded


@cache
def _shipped_weights() -> dict[str, np.ndarray]:
    arrays = read_arrays(WEIGHTS / "bsif" / "quality.npz")
    return {name: array.astype(np.float32) for name, array in arrays.items()}
