"""Vessel maps for ScleraNET, one identity at a time.

The array `maps` is uint8 (views, rows, columns) over the window around the iris, and `gazes` is int32 (views,).
"""

from dataclasses import replace

import cv2
import numpy as np

from experiments.presets.close_ups import views_of
from experiments.presets.seeds import TRUE_MAP_SEED
from sclera_keras.datasets.synthetic.fields import blur, ramp
from sclera_keras.datasets.synthetic.view import View
from sclera_keras.eye import GAZES, WINDOW, WINDOW_IRIS
from sclera_keras.training.material import Arrays

_IRIS_WIDTH = 160  # pixels, as a map is drawn, before it is brought to its size
_ROWS = WINDOW[0] * _IRIS_WIDTH // WINDOW_IRIS
_COLUMNS = WINDOW[1] * _IRIS_WIDTH // WINDOW_IRIS
_DEEP_VESSEL_CONTRAST = 0.7  # beside that of a vessel on the surface
# The range of the least contrast that a network finds.
_FAINTEST = (0.02, 0.13)
_FAINTEST_LIFELIKE = (0.012, 0.07)


def true_maps(size: tuple[int, int], is_lifelike: bool, number: int) -> Arrays:
    """Draw maps straight from the vessels of identity `number`. Faint ones fade, as they do for a network."""
    rng = np.random.default_rng([TRUE_MAP_SEED, number, 10])
    maps = []
    gazes = []
    for identity, capture in views_of(TRUE_MAP_SEED, number, is_lifelike):
        view = View(identity, replace(capture.pose, iris_width=_IRIS_WIDTH, size=(380, 220), centre=(190, 110)))
        surface, deep, cover = view.vessel_layers
        contrast = blur(surface + _DEEP_VESSEL_CONTRAST * deep, 0.7)
        faintest = np.exp(rng.uniform(*np.log(_FAINTEST_LIFELIKE if is_lifelike else _FAINTEST)))
        seen = cover * view.sclera_mask * ramp(contrast, 0.2 * faintest, 1.8 * faintest)
        if is_lifelike:
            seen = _with_doubt(seen, view.sclera_mask, rng)
        maps.append(_around_iris(np.round(seen * 255).astype(np.uint8), view.iris_centre, size))
        gazes.append(GAZES.index(capture.gaze))
    return {"maps": np.stack(maps), "gazes": np.array(gazes, np.int32)}


def _with_doubt(seen: np.ndarray, sclera: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A network is never sure: it gives the whole sclera a mottled floor, and a faint eye's vessels far less than 1."""
    mottling = blur(rng.standard_normal(seen.shape, np.float32), rng.uniform(0.8, 1.6))
    floor = rng.uniform(0.02, 0.07) * np.exp(rng.uniform(0.2, 0.6) * mottling / mottling.std())
    return np.minimum(rng.uniform(0.4, 1) * blur(seen, rng.uniform(0.3, 0.9)) + sclera * floor, 1)


def _around_iris(vessels: np.ndarray, iris_centre: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    shift = np.round(np.array([_COLUMNS, _ROWS]) / 2 - iris_centre)
    window = cv2.warpAffine(vessels, np.column_stack([np.eye(2), shift]), (_COLUMNS, _ROWS), flags=cv2.INTER_NEAREST)
    return cv2.resize(window, size[::-1], interpolation=cv2.INTER_AREA)
