"""The paper's baselines that need no network, in NumPy and OpenCV.

A vessel filter takes RGB uint8 and a bool mask to a float32 map in 0-1. Its own defaults are its authors'.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from sclera_keras.segmentation.classical.agt import agt
from sclera_keras.segmentation.classical.bcosfire import bcosfire
from sclera_keras.segmentation.classical.coye import coye
from sclera_keras.segmentation.classical.line_tracking import line_tracking
from sclera_keras.segmentation.classical.max_curvature import max_curvature
from sclera_keras.segmentation.classical.uss import uss


@dataclass(frozen=True)
class VesselMethod:
    """A filter, its settings for the sclera, and the values to try for each when it is tuned."""

    filter: Callable[..., np.ndarray]
    settings: Mapping[str, Any]
    choices: Mapping[str, Sequence[Any]]
    threshold: float  # where its map is cut for a binary mask

    def __call__(self, image: np.ndarray, mask: np.ndarray, **settings: Any) -> np.ndarray:
        """The map at the photograph's size, 0 off the mask. The filter runs with the longer side scaled to `side`."""
        settings = {**self.settings, **settings}
        zoom, vessels = settings.pop("side") / max(mask.shape), np.zeros(mask.shape, np.float32)
        left, top, columns, rows = cv2.boundingRect(mask.astype(np.uint8))
        box, size = np.s_[top : top + rows, left : left + columns], (round(columns * zoom), round(rows * zoom))
        if min(size) < 8:
            return vessels
        part = cv2.resize(image[box], size, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_LINEAR)
        inside = cv2.resize(mask[box].astype(np.uint8), size) > 0
        if inside.any():
            found = self.filter(_continued(part, inside), inside, **settings)
            vessels[box] = np.clip(cv2.resize(found, (columns, rows)), 0, 1) * mask[box]
        return vessels


def _continued(image: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """The mask's colours carried on smoothly past its edge, which would otherwise be the strongest line of all."""
    weight = inside.astype(np.float32)[..., None]
    near = cv2.blur(cv2.blur(np.dstack([image * weight, weight]), (15, 15)), (15, 15))
    beyond = (near[..., :3] + 1e-3 * image[inside].mean(0)) / (near[..., 3:] + 1e-3)
    return np.where(inside[..., None], image, beyond.round()).astype(np.uint8)


_SIDES = (500, 750, 1000, 1500)
SCLERA_METHODS = {"uss": uss}
# The settings were tuned on rendered eyes; `train vessels --method` tunes them on yours.
VESSEL_METHODS = {
    "agt": VesselMethod(agt, {"side": 1500, "window": 11}, {"side": _SIDES, "window": (11, 21, 41, 81, 161)}, 0.37),
    "max-curvature": VesselMethod(
        max_curvature, {"side": 1500, "sigma": 1}, {"side": _SIDES, "sigma": (1, 2, 3, 5)}, 0.8
    ),
    "line-tracking": VesselMethod(
        line_tracking,
        {"side": 1000, "profile": 5, "walks": 10000},
        {"side": _SIDES, "profile": (5, 9, 13, 21), "walks": (3000, 10000)},
        0.52,
    ),
    "coye": VesselMethod(
        coye,
        {"side": 1500, "window": 9, "least_area": 25},
        {"side": _SIDES, "window": (9, 15, 25, 41), "least_area": (25, 100, 400)},
        0.25,
    ),
    "bcosfire": VesselMethod(
        bcosfire, {"side": 1500, "scale": 0.25}, {"side": _SIDES, "scale": (0.25, 0.35, 0.5, 0.7, 1.0)}, 0.4
    ),
}

__all__ = ["SCLERA_METHODS", "VESSEL_METHODS", "agt", "bcosfire", "coye", "line_tracking", "max_curvature", "uss"]
