"""Finding a mark that repeats, such as netting, by the pattern's likeness to a shifted copy of itself.

Vessels never repeat. Two strangers under such a mark match wherever their eyes lie, one period apart, so the picture
is refused. `graph/repeats.py` does the same in graph ops. Lengths are in pixels of the pattern at half its size.
"""

import cv2
import numpy as np

RIM = 3  # is left out, since the sclera's edge is alike all along
LOCAL_MEAN_SIGMA = 3.0
CONTRAST_SIGMA = 5.0
FAINT = 0.03  # a contrast below which lines are not brought up to full strength
MIN_SHIFT = 10  # a vessel is like itself over less
MAX_SHIFT = 64
MIN_VARIANCE = 200.0  # so that a tiny overlap cannot score high
MAX_REPETITION = 15.0  # real eyes had up to 12 under any camera, and under red netting mostly over 20

SHIFTS = np.arange(-MAX_SHIFT, MAX_SHIFT + 1)
IS_FAR = np.hypot(SHIFTS, SHIFTS[:, None]) > MIN_SHIFT


def repetition(pattern: np.ndarray) -> float:
    """The pattern's highest correlation with itself under any shift, on a scale where vessels give about 7."""
    size = pattern.shape[1] // 2, pattern.shape[0] // 2
    levels, shown = (cv2.resize(each, size, interpolation=cv2.INTER_AREA) for each in (pattern, 255 * np.sign(pattern)))
    inside = cv2.erode((shown == 255).view(np.uint8), np.ones((2 * RIM + 1, 2 * RIM + 1), np.uint8))
    left, top, width, height = cv2.boundingRect(inside)
    if not width:
        return 0.0
    sclera, strength = (each[top : top + height, left : left + width].astype(np.float32) for each in (inside, levels))

    def local_mean(plane: np.ndarray, sigma: float) -> np.ndarray:
        total, weight = (
            cv2.GaussianBlur(each, (0, 0), sigma, borderType=cv2.BORDER_CONSTANT) for each in (plane * sclera, sclera)
        )
        return total / (weight + 1e-6)

    detail = sclera * (strength - local_mean(strength, LOCAL_MEAN_SIGMA)) / 255
    contrast = detail / np.sqrt(local_mean(detail * detail, CONTRAST_SIGMA) + FAINT**2)
    products, variances = _autocorrelation(contrast), _autocorrelation(contrast * contrast)
    return float((products / np.sqrt(variances + MIN_VARIANCE))[IS_FAR].max())


def _autocorrelation(plane: np.ndarray) -> np.ndarray:
    """At each of the `SHIFTS`, down and across."""
    below, right = (cv2.getOptimalDFTSize(length + MAX_SHIFT) - length for length in plane.shape)
    spectrum = cv2.dft(np.pad(plane, [(0, below), (0, right)]))
    power = cv2.mulSpectrums(spectrum, spectrum, 0, conjB=True)
    return cv2.idft(power, flags=cv2.DFT_SCALE | cv2.DFT_REAL_OUTPUT)[np.ix_(SHIFTS, SHIFTS)]
