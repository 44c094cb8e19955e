"""The paper's baselines that need no network, in NumPy and OpenCV.

A vessel filter takes RGB uint8 (rows, columns, 3) and a bool mask that is not empty. It gives a float32 map in 0-1.
Its own defaults are its authors', and lengths are in pixels.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from sclera_keras.pipeline.classical.agt import agt
from sclera_keras.pipeline.classical.bcosfire import bcosfire
from sclera_keras.pipeline.classical.coye import coye
from sclera_keras.pipeline.classical.line_tracking import line_tracking
from sclera_keras.pipeline.classical.max_curvature import max_curvature
from sclera_keras.pipeline.classical.uss import uss

MIN_SIDE = 8  # pixels; a mask that is narrower or lower after scaling gets an empty map
EXTENSION_WINDOW = (15, 15)  # pixels, of the box filter that carries colours past a mask's edge
SIDES = (500, 750, 1000, 1500)  # the values of `side` that tuning tries


@dataclass(frozen=True)
class VesselMethod:
    """A vessel filter, with its settings for the sclera.

    Attributes:
        filter: Takes an image, a mask and its own settings by name.
        settings: The filter's, and `side`: the length to which the photograph's longer side is scaled first.
        choices: The values that tuning tries for each setting.
        threshold: The level above which its map marks a vessel.
    """

    filter: Callable[..., np.ndarray]
    settings: Mapping[str, float]
    choices: Mapping[str, Sequence[float]]
    threshold: float

    def __call__(self, image: np.ndarray, mask: np.ndarray, **settings: float) -> np.ndarray:
        """Run the filter around the sclera's `mask`, with any other `settings`. The map is 0 off the mask."""
        settings = {**self.settings, **settings}
        zoom = settings.pop("side") / max(mask.shape)
        vessels = np.zeros(mask.shape, np.float32)

        left, top, columns, rows = cv2.boundingRect(mask.astype(np.uint8))
        box = np.s_[top : top + rows, left : left + columns]
        scaled_size = (round(columns * zoom), round(rows * zoom))
        if min(scaled_size) < MIN_SIDE:
            return vessels
        interpolation = cv2.INTER_AREA if zoom < 1 else cv2.INTER_LINEAR
        scaled_image = cv2.resize(image[box], scaled_size, interpolation=interpolation)
        scaled_mask = cv2.resize(mask[box].astype(np.uint8), scaled_size) > 0
        if not scaled_mask.any():
            return vessels

        response = self.filter(_extend_colours(scaled_image, scaled_mask), scaled_mask, **settings)
        restored = cv2.resize(response, (columns, rows))
        vessels[box] = np.clip(restored, 0, 1) * mask[box]
        return vessels


def _extend_colours(image: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Continue the sclera's colours smoothly past its edge, which would otherwise be the strongest line of all."""
    weight = mask.astype(np.float32)[..., None]
    weighted = np.dstack([image * weight, weight])
    blurred = cv2.blur(cv2.blur(weighted, EXTENSION_WINDOW), EXTENSION_WINDOW)
    # Far from the mask the blurred weight is 0, and the mask's mean colour takes over.
    mean_colour = image[mask].mean(axis=0)
    outside = (blurred[..., :3] + 1e-3 * mean_colour) / (blurred[..., 3:] + 1e-3)
    return np.where(mask[..., None], image, outside.round()).astype(np.uint8)


SCLERA_METHODS = {"uss": uss}
# The settings were tuned on rendered eyes; `train vessels --method` tunes them on yours.
VESSEL_METHODS = {
    "agt": VesselMethod(
        agt,
        settings={"side": 1500, "window": 11},
        choices={"side": SIDES, "window": (11, 21, 41, 81, 161)},
        threshold=0.37,
    ),
    "max-curvature": VesselMethod(
        max_curvature,
        settings={"side": 1500, "sigma": 1},
        choices={"side": SIDES, "sigma": (1, 2, 3, 5)},
        threshold=0.8,
    ),
    "line-tracking": VesselMethod(
        line_tracking,
        settings={"side": 1000, "profile": 5, "walks": 10000},
        choices={"side": SIDES, "profile": (5, 9, 13, 21), "walks": (3000, 10000)},
        threshold=0.52,
    ),
    "coye": VesselMethod(
        coye,
        settings={"side": 1500, "window": 9, "least_area": 25},
        choices={"side": SIDES, "window": (9, 15, 25, 41), "least_area": (25, 100, 400)},
        threshold=0.25,
    ),
    "bcosfire": VesselMethod(
        bcosfire,
        settings={"side": 1500, "scale": 0.25},
        choices={"side": SIDES, "scale": (0.25, 0.35, 0.5, 0.7, 1.0)},
        threshold=0.4,
    ),
}
