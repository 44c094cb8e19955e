"""Whole pictures for the finder to learn from: London faces in other rooms, macros, rendered eyes, and no eye.

Each has three arrays:
    image: RGB uint8. An iris in it is about 20 px wide.
    eyes: float32 (n, 5): each open eye's x, y, radius, tilt in degrees, and 1 for a left eye or 0 for a right one.
    decoys: float32 (n, 3): the x, y and radius of dark spots that are no iris, such as nostrils.
"""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from experiments import real_data
from experiments.finder.backgrounds import background
from experiments.presets import macros
from experiments.presets.regions import in_london_skin
from experiments.presets.seeds import FINDER_SEED
from sclera_keras.datasets.synthetic import Vessels, lifelike, render
from sclera_keras.datasets.synthetic.fields import blur
from sclera_keras.datasets.synthetic.marks import Mark
from sclera_keras.datasets.synthetic.view import View
from sclera_keras.eye import GAZES, WINDOW_IRIS
from sclera_keras.io import images
from sclera_keras.io.cutting import degrees_of, turn
from sclera_keras.training.material import Arrays

_FACE_SIDE = 675  # half of a London photograph's
_RENDERED_SIDE = 300
_RENDERED_IRIS = 44  # both are halved afterwards
_BACKGROUND_SIDE = 384
_DECOY_RADII = (3, 4.5, 7, 10, 15, 22, 33)
_DECOYS_PER_RADIUS = 10

# Shares of the faces.
_OTHER_ROOM = 0.8
_DARKENED = 0.35
_SPECTACLES = 0.3
_FRINGE = 0.2
# Shares of the rendered eyes.
_CLOSED = 0.07
_STRAINED = 0.25
_IN_REAL_SKIN = 0.5
_MARKED = 0.15


def london_face(faces: list[Path], number: int) -> Arrays:
    """A real face, often with darker skin, spectacles or stray hair, in another room, and seen a little askew."""
    rng = np.random.default_rng([FINDER_SEED, number, 1])
    face = faces[number % len(faces)]
    photograph = images.read_image(face)
    zoom = _FACE_SIDE / len(photograph)
    image = cv2.resize(photograph, (_FACE_SIDE, _FACE_SIDE), interpolation=cv2.INTER_AREA)
    irises = real_data.london_irises(face)
    right, left = (zoom * complex(irises[side].x, irises[side].y) for side in ("right", "left"))
    radius = zoom * (irises["right"].radius + irises["left"].radius) / 2

    backdrop = backdrop_of(image)
    if rng.random() < _DARKENED:
        image = _darkened(image, right, left, radius, rng)
    if rng.random() < _SPECTACLES:
        image = _with_spectacles(image, right, left, rng)
    if rng.random() < _FRINGE:
        image = _with_fringe(image, right, left, rng)

    # Squeezing one way stands for a turn or a nod of the head.
    squeeze = np.exp(rng.normal(0, 0.1))
    linear = np.array([[min(squeeze, 1), rng.normal(0, 0.05)], [0, min(1 / squeeze, 1)]])
    matrix = np.column_stack([linear, (np.eye(2) - linear).sum(1) * _FACE_SIDE / 2])
    image, backdrop = (
        cv2.warpAffine(plane, matrix, plane.shape[:2], flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
        for plane in (image, backdrop)
    )
    right, left = (complex(*matrix @ (centre.real, centre.imag, 1)) for centre in (right, left))
    radius *= np.sqrt(np.linalg.det(linear))
    tilt = degrees_of(left - right)
    scene = _scene(image, [(right.real, right.imag, radius, tilt, 0), (left.real, left.imag, radius, tilt, 1)])
    if rng.random() < _OTHER_ROOM:  # afterwards, so that the decoys are the face's own
        return {**scene, "image": _mixed(image, background(_FACE_SIDE, rng), backdrop)}
    return scene


def rendered_eye(skins: list[Path], number: int) -> Arrays:
    """One eye at any gaze, half of them set in London skin. A few are closed, and so have no entry in `eyes`."""
    rng = np.random.default_rng([FINDER_SEED, number, 2])
    identity = lifelike.identity(FINDER_SEED, number, "LR"[number % 2], Vessels.none())
    capture = lifelike.capture(rng, rng.choice(GAZES), (_RENDERED_SIDE, _RENDERED_SIDE), harsh=rng.random() < 0.4)
    is_closed = rng.random() < _CLOSED
    capture = replace(capture, spectacles=rng.random() < 0.15).with_pose(
        iris_width=_RENDERED_IRIS,
        centre=(_RENDERED_SIDE / 2, _RENDERED_SIDE / 2),
        opening=0.0 if is_closed else rng.triangular(0.55, 1.1, 1.55),
        yaw=capture.pose.yaw + rng.normal(0, 6),
        pitch=capture.pose.pitch + rng.normal(-1, 5),
        lid_pull=0 if is_closed else rng.uniform(1, 5.5) * (rng.random() < 0.12),
    )
    is_strained = not is_closed and rng.random() < _STRAINED
    if is_strained:
        capture = lifelike.strained(capture, rng)
    view = View(identity, capture.pose)
    is_closed |= not view.iris_mask.any()
    image = render(identity, capture).image
    if not (is_closed or is_strained or capture.spectacles or capture.pose.lid_pull) and rng.random() < _IN_REAL_SKIN:
        image = in_london_skin(image, view, skins[rng.integers(len(skins))], rng)
    if rng.random() < _MARKED:
        image = Mark.draw(rng).apply(image)
    image = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    x, y = (view.iris_centre + 0.5) / 2
    eye = (x, y, _RENDERED_IRIS / 4, capture.pose.roll, identity.side == "L")
    scene = _scene(image, [] if is_closed else [eye])
    if is_closed:
        return {**scene, "decoys": np.tile(np.array(eye[:3], np.float32), (_DECOYS_PER_RADIUS, 1))}
    return scene


def macro(photographs: list[real_data.Macro], number: int) -> Arrays:
    """A recoloured real close-up that shows its iris."""
    rng = np.random.default_rng([FINDER_SEED, number, 4])
    with_iris = [each for each in photographs if each.ellipse]
    photograph = with_iris[number % len(with_iris)]
    assert photograph.ellipse
    zoom = _RENDERED_IRIS / 2 / WINDOW_IRIS
    image = cv2.resize(macros.recoloured(photograph, rng), None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    x, y = np.multiply(photograph.ellipse[0], _RENDERED_IRIS / 2 / macros.iris_width(photograph))
    return _scene(image, [(x, y, _RENDERED_IRIS / 4, photograph.tilt, photograph.side == "left")])


def no_eye(number: int) -> Arrays:
    """The `background` that this `number` decides."""
    return _scene(background(_BACKGROUND_SIDE, np.random.default_rng([FINDER_SEED, number, 3])), [])


def _scene(image: np.ndarray, eyes: list[tuple[float, ...]]) -> Arrays:
    table = np.array(eyes, np.float32).reshape(-1, 5)
    return {"image": image, "eyes": table, "decoys": _dark_spots(image)}


def _dark_spots(image: np.ndarray) -> np.ndarray:
    """The strongest minima of a difference of Gaussians, at each of several sizes. Irises are among them."""
    levels = np.log(image.mean(-1, dtype=np.float32) + 10)
    spots = []
    for radius in _DECOY_RADII:
        darkness = blur(levels, 1.2 * radius) - blur(levels, 0.6 * radius)
        rows, columns = np.nonzero(darkness == cv2.dilate(darkness, np.ones((int(2 * radius) | 1,) * 2, np.uint8)))
        darkest = np.argsort(-darkness[rows, columns])[:_DECOYS_PER_RADIUS]
        spots += [(columns[index] + 0.5, rows[index] + 0.5, radius) for index in darkest]
    return np.array(spots, np.float32)


def _mixed(under: np.ndarray, over: np.ndarray, cover: np.ndarray) -> np.ndarray:
    return np.clip(under + (np.float32(over) - under) * cover[..., None], 0, 255).astype(np.uint8)


def backdrop_of(image: np.ndarray) -> np.ndarray:
    """float32 in 0-1: the studio's grey wall, and whatever of the white shirt joins it."""
    smooth = blur(image, 1.0)
    is_pale = (smooth.min(-1) > 0.72 * np.median(smooth[:40, :40])) & (np.ptp(smooth, axis=-1) < 16)
    _, regions = cv2.connectedComponents(is_pale.astype(np.uint8))
    wall = np.isin(regions, regions[[5, 5], [5, -5]]) & is_pale
    return blur(cv2.dilate(wall.astype(np.float32), np.ones((3, 3), np.uint8)), 1.0)


def _darkened(image: np.ndarray, right: complex, left: complex, radius: float, rng: np.random.Generator) -> np.ndarray:
    """Darkens what has the colour of skin, and keeps most of the eyes' whites and some highlights."""
    levels = image.astype(np.float32) / 255
    near_eyes = np.zeros(image.shape[:2], np.float32)
    for centre in (right, left):
        cv2.ellipse(near_eyes, ((centre.real, centre.imag), (4.2 * radius, 1.5 * radius), 0), (1,), -1)
    redness = (levels[..., 0] - levels[..., 2]) / (levels[..., 0] + 0.05)
    white = blur(near_eyes, 1.5) * np.clip((0.3 - redness) / 0.15, 0, 1)
    dark = 255 * levels ** rng.uniform(1, 2.2) * rng.uniform(0.35, 0.8) * np.array([1, 0.93, 0.88])
    return _mixed(image, dark, 1 - rng.uniform(0.4, 0.9) * white)


def _with_spectacles(image: np.ndarray, right: complex, left: complex, rng: np.random.Generator) -> np.ndarray:
    across = left - right
    circle = np.exp(2j * np.pi * np.linspace(0, 1, 60))
    squareness = rng.uniform(0.35, 1)
    x, y = (np.sign(part) * np.abs(part) ** squareness for part in (circle.real, circle.imag))
    half_width = rng.uniform(0.35, 0.44)
    outline = half_width * x + 1j * (rng.uniform(0.18, 0.36) * y + rng.uniform(0, 0.13))
    bridge = np.array([half_width, 1 - half_width]) - 0.05j
    temples = [np.array([-half_width, -0.7 - 0.05j]), np.array([1 + half_width, 1.7 - 0.05j])]

    def pixels(points: np.ndarray) -> np.ndarray:
        placed = right + across * points
        return np.column_stack([placed.real, placed.imag]).astype(np.int32)

    lenses = np.zeros(image.shape[:2], np.uint8)
    cv2.fillPoly(lenses, [pixels(outline), pixels(outline + 1)], (255,))
    room = cv2.resize(rng.normal(0, 1, (40, 40)), image.shape[:2], interpolation=cv2.INTER_CUBIC)
    glare = rng.uniform(0, 0.15) + rng.uniform(0, 0.6) * np.clip(3 * (room - 1), 0, 1)
    image = _mixed(image, rng.uniform(120, 255, 3), lenses / 255 * glare)

    rims = np.zeros_like(lenses)
    lines = [pixels(line) for line in (outline, outline + 1, bridge, *temples)]
    cv2.polylines(rims, lines, False, (255,), int(rng.integers(1, 9)), cv2.LINE_AA)
    colour = rng.uniform(0, 50, 3) if rng.random() < 0.65 else rng.uniform(0, 220, 3)
    return _mixed(image, colour, blur(rims, 0.7) / 255)


def _with_fringe(image: np.ndarray, right: complex, left: complex, rng: np.random.Generator) -> np.ndarray:
    """Strands that hang over the brows, and a few over the eyes."""
    across = left - right
    hair = np.zeros(image.shape[:2], np.uint8)
    sweep = turn(rng.normal(0, 20))
    for _ in range(rng.integers(30, 500)):
        root = complex(rng.uniform(-0.6, 1.6), -1.2)
        length = np.linspace(0, rng.normal(0.9, 0.15), 8)
        strand = right + across * (root + sweep * length * (1j + length * rng.normal(0, 0.12)))
        cv2.polylines(hair, [np.column_stack([strand.real, strand.imag]).astype(np.int32)], False, (230,), 1)
    return _mixed(image, rng.uniform(10, 160) * np.array([1, 0.8, 0.6]), blur(hair, 0.6) / 255)
