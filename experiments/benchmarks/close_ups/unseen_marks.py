"""Kinds of mark that no preset was trained on. To keep it so, nothing in `experiments.presets` uses them.

Each is a `mark_patterns.Pattern`. Only `signatures` has had a part in choosing a setting.
"""

import cv2
import numpy as np
from scipy.spatial import Voronoi

from sclera_keras.datasets.synthetic.mark_patterns import SIDE, draw_line


def cracks(canvas: np.ndarray, rng: np.random.Generator) -> None:
    """Crazed glass: the edges of Voronoi cells."""
    _draw_cells(canvas, rng.uniform(-100, SIDE + 100, (700, 2)), thickness=2)


def honeycomb(canvas: np.ndarray, rng: np.random.Generator) -> None:
    """Wire netting."""
    spacing = 44
    row, column = np.indices((34, 30)).reshape(2, -1) - 3
    centres = spacing * np.column_stack([column + row % 2 / 2, row * np.sqrt(3) / 2])
    _draw_cells(canvas, centres + rng.uniform(0, spacing, 2), thickness=2)


def signatures(canvas: np.ndarray, rng: np.random.Generator) -> None:
    """Lines of looping handwriting."""
    time = np.linspace(0, 260, 5000)
    for y in range(20, SIDE, 62):
        size = np.interp(time, np.linspace(0, 260, 90), rng.uniform(4, 28, 90))
        phase = time + np.interp(time, np.linspace(0, 260, 60), rng.normal(0, 0.9, 60))
        draw_line(canvas, 4 * time + y * 1j + size * (0.6 * np.cos(phase) + (1j - 0.3) * np.sin(phase)), thickness=1)


def spirals(canvas: np.ndarray, rng: np.random.Generator) -> None:
    """Scattered curls, as in the guilloche of an identity card."""
    angles = np.linspace(0, 5 * np.pi, 200)
    for x, y, size, phase in rng.uniform((0, 0, 1.5, 0), (SIDE, SIDE, 4, 2 * np.pi), (70, 4)):
        draw_line(canvas, complex(x, y) + size * angles * np.exp(1j * (angles + phase)), thickness=2)


def contours(canvas: np.ndarray, rng: np.random.Generator) -> None:
    """The level lines of a smooth field, as in a greasy fingerprint or the grain of wood."""
    height = cv2.resize(rng.normal(0, 1, (11, 11)), (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)
    canvas[:] = 255 * np.maximum(np.cos(13 * height), 0) ** 4


def _draw_cells(canvas: np.ndarray, centres: np.ndarray, thickness: int) -> None:
    cells = Voronoi(centres)
    corners = np.clip(cells.vertices, -SIDE, 2 * SIDE) @ [1, 1j]
    for ends in cells.ridge_vertices:
        if min(ends) >= 0:
            draw_line(canvas, corners[ends], thickness)
