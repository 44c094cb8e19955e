"""Lashes and the brow, as the share of each pixel that they hide."""

import cv2
import numpy as np

from sclera_keras.synthetic.capture import Capture
from sclera_keras.synthetic.fields import blur, stroke_width, strokes
from sclera_keras.synthetic.view import View

_POINTS = 10  # along a hair


def paint_hair(view: View, capture: Capture) -> tuple[np.ndarray, np.ndarray]:
    """The hairs' cover, and the shadow that the upper lashes cast on the eyeball; each (rows, columns) in 0-1."""
    rng = np.random.default_rng([view.identity.seed, 3])
    thickness = rng.uniform(0.07, 0.17)
    upper, lower = _lashes(view, rng, upper=True), _lashes(view, rng, upper=False)
    cover = _draw(view, [(upper, thickness), (lower, 0.7 * thickness), (_brow(rng), 0.1)])

    light = capture.light
    # A lash stands out from the lid, so its shadow falls away from the light whichever way it curls.
    fall = np.array([-light.direction[0], 0.15 - light.direction[1]]) * 3.5
    cast = upper[:, :1] + (upper - upper[:, :1]) * [1, 0.12] + np.linspace(0, 1, _POINTS)[:, None] * fall
    shadow = blur(_draw(view, [(cast, thickness)]), view.scale * (0.03 + 0.25 * light.size))
    return cover, shadow * (1 - light.fill) * 0.75


def _curves(root: np.ndarray, bend: np.ndarray, tip: np.ndarray) -> np.ndarray:
    """Quadratic Béziers (n, points, 2) from complex control points."""
    t = np.linspace(0, 1, _POINTS)
    curve = root[:, None] * (1 - t) ** 2 + bend[:, None] * 2 * t * (1 - t) + tip[:, None] * t**2
    return np.stack([curve.real, curve.imag], axis=-1)


def _lashes(view: View, rng: np.random.Generator, upper: bool) -> np.ndarray:
    outer, inner = view.corners
    count = int(rng.integers(80, 190) if upper else rng.integers(25, 70))
    along = rng.uniform(0, 0.88, count)
    x = outer + (inner - outer) * along
    inset = -rng.uniform(0.25, 1.1, count) if upper else view.identity.lids.margin + rng.uniform(0, 0.7, count)
    root = x + 1j * (view.lid(x, upper) + inset)
    length = rng.uniform(3.5, 7.5) * (1 if upper else 0.55) * rng.uniform(0.45, 1.1, count)
    length *= 0.45 + 0.55 * np.sin(np.pi * (0.2 + 0.85 * along))
    # Neighbours stick together in clumps.
    clumps = np.interp(along, np.linspace(0, 1, 36), rng.normal(0, 0.2, 36))
    fan = rng.uniform(1.1, 2) * (along - rng.uniform(0.45, 0.7)) + clumps + rng.normal(0, 0.1, count)
    if not upper:
        return _curves(root, root + length * (0.55 * fan + 0.25j), root + length * (0.7 * fan + 0.85j))
    # From lashes that curl up clear of the eye, to straight ones that hang in front of it.
    curl = rng.triangular(-0.5, 0.7, 1) + rng.normal(0, 0.16, count) + 0.9 * min(view.pose.opening - 1, 0.1)
    return _curves(
        root, root + length * (0.45 * fan + 1j * (0.28 - 0.3 * curl)), root + length * (0.8 * fan - 1j * curl)
    )


def _brow(rng: np.random.Generator) -> np.ndarray:
    count = int(rng.integers(200, 800))
    x = rng.uniform(-26, 18, count)
    y = -rng.uniform(15, 22) + 0.011 * (x + 6) ** 2 + rng.normal(0, rng.uniform(1.1, 2.2), count)
    course = rng.uniform(3, 7, count) * np.exp(1j * (np.pi + 0.35 + 0.028 * x + rng.normal(0, 0.22, count)))
    root = x + 1j * y
    return _curves(root, root + 0.5 * course - 0.4j, root + course)


def _draw(view: View, groups: list[tuple[np.ndarray, float]]) -> np.ndarray:
    width, height = view.pose.size
    fineness = 2 if view.scale > 12 else 3
    canvas = np.zeros((height * fineness, width * fineness), np.uint8)
    for first, taper in ((6, 0.35), (3, 0.7), (0, 1.0)):
        for hairs, thickness in groups:
            wanted = thickness * taper * view.scale * fineness
            pen, drawn = stroke_width(wanted)
            lines = (view.to_pixels(hairs[:, first : first + 4]) + 0.5) * fineness - 0.5
            strokes(canvas, lines, (245 * min(1, wanted / drawn),), pen)
    cover = cv2.resize(canvas, (width, height), interpolation=cv2.INTER_AREA).astype(np.float32) / 255
    return blur(cover, 0.02 * view.scale)
