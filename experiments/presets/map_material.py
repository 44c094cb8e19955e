"""Vessel maps for ScleraNET: (identities, views, 320, 480) uint8 around the iris, with each view's gaze."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import cv2
import numpy as np

from experiments.presets.vessel_material import VIEWS, CloseUp, resize, views_of
from experiments.presets.workers import TRUE_MAP_SEED, on_all_cores
from sclera_keras.eye import GAZES, WINDOW, WINDOW_IRIS
from sclera_keras.synthetic.fields import blur, ramp
from sclera_keras.synthetic.view import View

MAP_IRIS = 160
MAP_SHAPE = (WINDOW[0] * MAP_IRIS // WINDOW_IRIS, WINDOW[1] * MAP_IRIS // WINDOW_IRIS)

Maps = tuple[np.ndarray, np.ndarray]


def true_maps(identities: int, first: int = 0) -> Maps:
    """Maps drawn straight from the vessels, the faint ones fading as they do for a network. No photograph is made."""
    maps, gazes = zip(*on_all_cores(_true_maps, range(first, first + identities)), strict=True)
    return np.stack(maps), np.array(gazes)


def _true_maps(index: int) -> tuple[np.ndarray, list[int]]:
    rng, maps, gazes = np.random.default_rng([TRUE_MAP_SEED, index, 10]), [], []
    for identity, capture in views_of(TRUE_MAP_SEED, index):
        pose = replace(capture.pose, iris_width=MAP_IRIS, size=(380, 220), centre=(190, 110))
        view = View(identity, pose)
        surface, deep, cover = view.vessel_layers
        faintest = np.exp(rng.uniform(np.log(0.02), np.log(0.13)))
        seen = cover * view.sclera_mask * ramp(blur(surface + 0.7 * deep, 0.7), 0.2 * faintest, 1.8 * faintest)
        maps.append(_around_iris(np.round(seen * 255).astype(np.uint8), view.iris_centre))
        gazes.append(GAZES.index(capture.gaze))
    return np.stack(maps), gazes


def traced_maps(
    source: list[CloseUp], trace: Callable[[np.ndarray], np.ndarray], patch: tuple[int, int], at_window_scale: bool
) -> Maps:
    """A vessel network's own maps. `trace` takes masked patches (n, *patch, 3) to probabilities in 0-255."""
    rows, columns = patch

    def cut(close_up: CloseUp) -> np.ndarray:
        masked = close_up.unpack(WINDOW_IRIS / close_up.iris[2] if at_window_scale else 1.0)[..., :3]
        masked = np.pad(masked, ((0, -masked.shape[0] % rows), (0, -masked.shape[1] % columns), (0, 0)))
        return masked.reshape(-1, rows, masked.shape[1] // columns, columns, 3).swapaxes(1, 2)

    def join(close_up: CloseUp, grid: np.ndarray, traced: np.ndarray) -> np.ndarray:
        traced = traced.reshape(grid.shape[:4]) * (grid[..., 0] > 0)
        whole = traced.swapaxes(1, 2).reshape(len(grid) * rows, -1)
        x, y, width = close_up.iris
        reduced = resize(whole, MAP_IRIS / (WINDOW_IRIS if at_window_scale else width))
        return _around_iris(reduced, (np.array([x, y]) + 0.5) * MAP_IRIS / width - 0.5)

    maps: list[np.ndarray] = []
    with ThreadPoolExecutor() as threads:
        for start in range(0, len(source), 128):
            group = source[start : start + 128]
            grids = list(threads.map(cut, group))
            traced = trace(np.concatenate([grid.reshape(-1, rows, columns, 3) for grid in grids]))
            ends = np.cumsum([grid.shape[0] * grid.shape[1] for grid in grids])
            maps += threads.map(join, group, grids, np.split(traced, ends[:-1]))
    gazes = np.array([close_up.gaze for close_up in source])
    return np.stack(maps).reshape(-1, VIEWS, *MAP_SHAPE), gazes.reshape(-1, VIEWS)


def _around_iris(vessels: np.ndarray, iris_centre: np.ndarray) -> np.ndarray:
    shift = np.round(np.array(MAP_SHAPE[::-1]) / 2 - iris_centre)
    return cv2.warpAffine(vessels, np.column_stack([np.eye(2), shift]), MAP_SHAPE[::-1], flags=cv2.INTER_NEAREST)
