"""Lashes and the brow, as the share of each pixel that they hide."""

from typing import NamedTuple

import cv2
import numpy as np

from sclera_keras.datasets.synthetic.capture import Capture
from sclera_keras.datasets.synthetic.fields import blur, stroke_width, strokes, supersampled
from sclera_keras.datasets.synthetic.streams import IdentityStream
from sclera_keras.datasets.synthetic.view import View

_POINTS_PER_HAIR = 10
# A hair is drawn in three pieces, from its tip: the points of each, and its share of the root's thickness.
_TAPER = ((slice(6, 10), 0.35), (slice(3, 7), 0.7), (slice(0, 4), 1.0))
_OPACITY = 245  # of 255
_BROW_THICKNESS = 0.1  # mm, of one hair


class _Hairs(NamedTuple):
    """Hairs of one thickness, in mm."""

    curves: np.ndarray  # (hairs, points, 2), each from its root
    thickness: float


def paint_hair(view: View, capture: Capture) -> tuple[np.ndarray, np.ndarray]:
    """The cover of the lashes and brow, and the upper lashes' shadow on the eyeball: each (rows, columns) in 0-1."""
    rng = np.random.default_rng([view.identity.seed, IdentityStream.HAIR])
    thickness = rng.uniform(0.07, 0.17)
    upper = _Hairs(_lashes(view, rng, upper=True), thickness)
    lower = _Hairs(_lashes(view, rng, upper=False), 0.7 * thickness)
    brow = _Hairs(_brow(rng), _BROW_THICKNESS)
    cover = _cover(view, [upper, lower, brow])

    light = capture.light
    # A lash stands out from the lid, so its shadow falls away from the light whichever way it curls.
    fall = np.array([-light.direction[0], 0.15 - light.direction[1]]) * 3.5 * light.lash_shadow
    roots = upper.curves[:, :1]
    flattened = roots + (upper.curves - roots) * [1, 0.12]
    shadow_curves = flattened + np.linspace(0, 1, _POINTS_PER_HAIR)[:, None] * fall
    sharp_shadow = _cover(view, [_Hairs(shadow_curves, thickness)])
    shadow = blur(sharp_shadow, view.scale * (0.03 + 0.25 * light.size))
    cover = blur(cover, capture.camera.lash_blur * capture.pose.iris_width)
    return cover, shadow * (1 - light.fill) * 0.75


def _bezier(root: np.ndarray, bend: np.ndarray, tip: np.ndarray) -> np.ndarray:
    """Quadratic curves (hairs, points, 2), from control points given as x + iy."""
    t = np.linspace(0, 1, _POINTS_PER_HAIR)
    curve = root[:, None] * (1 - t) ** 2 + bend[:, None] * 2 * t * (1 - t) + tip[:, None] * t**2
    return np.stack([curve.real, curve.imag], axis=-1)


def _lashes(view: View, rng: np.random.Generator, upper: bool) -> np.ndarray:
    outer, inner = view.corners
    count = int(rng.integers(80, 190) if upper else rng.integers(25, 70))
    along = rng.uniform(0, 0.88, count)  # from 0 at the outer corner to 1 at the inner
    x = outer + (inner - outer) * along
    below_edge = -rng.uniform(0.25, 1.1, count) if upper else view.rim_width + rng.uniform(0, 0.7, count)
    root = x + 1j * (view.lid(x, upper) + below_edge)

    typical_length = rng.uniform(3.5, 7.5) * (1 if upper else 0.55)
    length = typical_length * rng.uniform(0.45, 1.1, count)
    length *= 0.45 + 0.55 * np.sin(np.pi * (0.2 + 0.85 * along))  # shorter towards the corners

    # Neighbours stick together in clumps.
    clumps = np.interp(along, np.linspace(0, 1, 36), rng.normal(0, 0.2, 36))
    fan = rng.uniform(1.1, 2) * (along - rng.uniform(0.45, 0.7))
    lean = fan + clumps + rng.normal(0, 0.1, count)

    if upper:
        # From lashes that curl up clear of the eye, to straight ones that hang in front of it.
        curl = rng.triangular(-0.5, 0.7, 1) + rng.normal(0, 0.16, count) + 0.9 * min(view.pose.opening - 1, 0.1)
        curl -= view.identity.lash_droop
        to_bend = 0.45 * lean + 1j * (0.28 - 0.3 * curl)
        to_tip = 0.8 * lean - 1j * curl
    else:
        to_bend = 0.55 * lean + 0.25j
        to_tip = 0.7 * lean + 0.85j
    return _bezier(root, root + length * to_bend, root + length * to_tip)


def _brow(rng: np.random.Generator) -> np.ndarray:
    count = int(rng.integers(200, 800))
    x = rng.uniform(-26, 18, count)
    arch = -rng.uniform(15, 22) + 0.011 * (x + 6) ** 2
    spread = rng.uniform(1.1, 2.2)
    y = arch + rng.normal(0, spread, count)
    root = x + 1j * y

    length = rng.uniform(3, 7, count)
    heading = np.pi + 0.35 + 0.028 * x + rng.normal(0, 0.22, count)  # away from the nose
    to_tip = length * np.exp(1j * heading)
    return _bezier(root, root + 0.5 * to_tip - 0.4j, root + to_tip)


def _cover(view: View, groups: list[_Hairs]) -> np.ndarray:
    """The share of each pixel that the hairs hide."""
    width, height = view.pose.size
    supersampling = 2 if view.scale > 12 else 3
    canvas = np.zeros((height * supersampling, width * supersampling), np.uint8)
    for piece, taper in _TAPER:
        for hairs in groups:
            wanted_width = hairs.thickness * taper * view.scale * supersampling
            thickness, drawn_width = stroke_width(wanted_width)
            level = _OPACITY * min(1, wanted_width / drawn_width)  # a line that is too wide is drawn fainter
            lines = supersampled(view.to_pixels(hairs.curves[:, piece]), supersampling)
            strokes(canvas, lines, (level,), thickness)
    cover = cv2.resize(canvas, (width, height), interpolation=cv2.INTER_AREA).astype(np.float32) / 255
    return blur(cover, 0.02 * view.scale)
