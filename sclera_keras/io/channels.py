"""Telling a frame in OpenCV's channel order, BGR, from one in RGB."""

import numpy as np

_SAMPLES = 64  # along each side
_MARGIN = 0.1  # of each side, left out since clothes and walls may be blue
_DARK_LEVEL = 16  # added to every level, so that noise in the dark has little colour
_BLOOD_PERCENTILE = 90
_MIN_BLUENESS = 0.05  # log(blue / red)


def seems_bgr(pixels: np.ndarray) -> bool:
    """Whether red and blue seem swapped in a uint8 picture of an eye or a face. A grey one never does.

    Blood absorbs green, so lids, lips and vessels are the least green pixels in either order. They are red even in a
    bluish light, where the skin as a whole is not. This is a guess: use it for advice, and never to change pixels.
    """
    if pixels.ndim != 3 or pixels.shape[2] < 3:
        return False
    rows, columns = (
        np.linspace(_MARGIN * side, (1 - _MARGIN) * side, _SAMPLES).astype(int) for side in pixels.shape[:2]
    )
    red, green, blue = np.log(pixels[rows[:, None], columns, :3].astype(np.float32) + _DARK_LEVEL).T
    lack_of_green = (red + blue) / 2 - green
    is_blood = lack_of_green >= np.percentile(lack_of_green, _BLOOD_PERCENTILE)
    return bool(np.mean((blue - red)[is_blood]) > _MIN_BLUENESS)
