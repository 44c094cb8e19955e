"""Two faults that are plain in a picture's spectrum, however faint they look: a regular pattern, and a double image."""

from typing import NamedTuple

import cv2
import numpy as np

# Pixels of the picture.
_DETAIL_SIGMA = 2.0
_CONTRAST_SIGMA = 3.0
_NEAREST_ECHO = 2.5  # a nearer one is only blur
_CONTRAST_FLOOR = 0.3  # grey levels: about what rounding leaves
# Cycles across the picture.
_SMOOTHING = 4.0
_LOWEST_FREQUENCY = 6  # below it lies the eye's own shape
_MEAN_OVER_GEOMETRIC_MEAN = 1.78  # of the power of noise


class Regularity(NamedTuple):
    """Measures that are low for skin.

    Attributes:
        peak: The strongest frequency's power, over that of its neighbours. Stripes and grids raise it.
        echo: The cepstrum's highest value: how much the picture is like a shifted copy of itself.
    """

    peak: float = 0.0
    echo: float = 0.0


def regularity(grey: np.ndarray) -> Regularity:
    """Measure a square uint8 picture. Its contrast is evened out first, since BSIF keeps only signs."""
    side = len(grey)
    levels = grey.astype(np.float32)
    detail = levels - _blur(levels, _DETAIL_SIGMA)
    taper = np.sqrt(np.hanning(side + 2)[1:-1], dtype=np.float32)
    even = detail / (_blur(np.abs(detail), _CONTRAST_SIGMA) + _CONTRAST_FLOOR) * taper * taper[:, None]

    power = np.fft.fftshift(np.abs(np.fft.fft2(even)) ** 2)
    power /= power.mean() + 1e-12
    expected = _MEAN_OVER_GEOMETRIC_MEAN * np.exp(_blur(np.log(power + 1e-6), _SMOOTHING))
    cepstrum = np.fft.fftshift(np.fft.ifft2(np.log(power + 0.02 * expected + 1e-3)))
    from_centre = np.hypot(*np.indices(grey.shape) - side // 2)
    return Regularity(
        peak=float((power / expected)[from_centre > _LOWEST_FREQUENCY].max()),
        echo=float(np.abs(cepstrum[from_centre > _NEAREST_ECHO]).max()),
    )


def _blur(plane: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(plane, (0, 0), sigma)
