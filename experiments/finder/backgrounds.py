"""Pictures with no eye: parts of bundled photographs, and heaps of shapes that have the statistics of a room."""

from functools import cache
from importlib import resources

import cv2
import numpy as np
from sklearn.datasets import load_sample_images

from experiments.presets.regions import SCENES
from sclera_keras.datasets.synthetic.fields import blur
from sclera_keras.datasets.synthetic.marks import Mark
from sclera_keras.io import images
from sclera_keras.io.cutting import Cut, turn


def background(side: int, rng: np.random.Generator) -> np.ndarray:
    """Draw a square picture with no eye: RGB uint8 (`side`, `side`, 3)."""
    kind = rng.random()
    picture = _photograph(side, rng) if kind < 0.55 else _heap(side, rng)
    if rng.random() < 0.15:
        picture = Mark.draw(rng).apply(picture)
    return picture


@cache
def _photographs() -> list[np.ndarray]:
    folder = resources.files("skimage.data")
    return [images.read_image(str(folder / name)) for name in SCENES] + 3 * load_sample_images().images


def _photograph(side: int, rng: np.random.Generator) -> np.ndarray:
    photograph = _photographs()[rng.integers(len(_photographs()))]
    rows, columns = photograph.shape[:2]
    step = min(rows, columns) / side * np.exp(rng.uniform(-1, 0.5)) * turn(rng.choice([0, rng.uniform(0, 360)]))
    cut = Cut(complex(*rng.uniform(0.2, 0.8, 2) * (columns, rows)), step, (side, side))
    picture = cut.of(photograph, cv2.BORDER_REFLECT)[..., rng.permutation(3) if rng.random() < 0.4 else slice(None)]
    tinted = (255 - picture if rng.random() < 0.15 else picture) * np.exp(rng.normal(0, 0.15, 3))
    return np.clip(tinted, 0, 255).astype(np.uint8)


def _heap(side: int, rng: np.random.Generator) -> np.ndarray:
    """Ellipses, boxes, rings and strokes, the small ones most often, as in the dead-leaves model of natural images."""
    palette = np.clip(rng.uniform(0, 255, (12, 1)) + rng.normal(0, rng.uniform(5, 60), (12, 3)), 0, 255)
    picture = np.full((side, side, 3), palette[0], np.uint8)
    lean = rng.uniform(0, 180)
    for radius in np.sort(3 / rng.uniform(0.008, 1, int(np.exp(rng.uniform(3, 7)))))[::-1]:
        colour = np.clip(palette[rng.integers(len(palette))] + rng.normal(0, 10), 0, 255).tolist()
        centre = rng.uniform(0, side, 2).tolist()
        box = (centre, (2 * radius, 2 * radius * rng.uniform(0.1, 1.2)), rng.choice([lean, rng.uniform(0, 180)]))
        shape = rng.random()
        if shape < 0.45:
            cv2.ellipse(picture, box, colour, -1 if shape < 0.35 else int(rng.integers(1, 5)), cv2.LINE_AA)
        elif shape < 0.8:
            cv2.fillConvexPoly(picture, cv2.boxPoints(box).astype(np.int32), colour, cv2.LINE_AA)
        else:
            letter = chr(rng.integers(33, 127))
            place = [int(value) for value in centre]
            cv2.putText(picture, letter, place, int(rng.integers(5)), radius / 10, colour, int(1 + radius / 8))
    shading = cv2.resize(rng.normal(1, 0.15, (5, 5)), (side, side), interpolation=cv2.INTER_CUBIC)[..., None]
    texture = (_photograph(side, rng) / 128) ** rng.uniform(0, 0.5)
    return np.clip(blur(picture, rng.uniform(0.4, 1.5)) * shading * texture, 0, 255).astype(np.uint8)
