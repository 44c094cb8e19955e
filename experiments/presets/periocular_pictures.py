"""Sound pictures of eyes, and pictures of no eye, for the periocular quality network to learn from. All are grey."""

import csv
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np
from skimage import data
from sklearn.datasets import load_sample_images

from experiments import real_data
from experiments.presets.periocular_faults import Generator, draw_mark, log_uniform, stretched, to_levels
from sclera_keras.datasets.synthetic import Capture, Identity, render
from sclera_keras.datasets.synthetic.spectra import in_infrared, paired_captures
from sclera_keras.datasets.synthetic.view import View
from sclera_keras.eye import GAZES
from sclera_keras.io import images

# scikit-image's other photographs are kept for `benchmarks.periocular_strangers`.
_SCENES = ("brick", "camera", "coffee", "grass", "horse", "immunohistochemistry", "logo", "page", "colorwheel")
_IDENTITY_SEED = 1107  # which no benchmark renders
_EYE_WIDTH = 0.38  # of a London crop's


class Face(NamedTuple):
    """A London photograph, and one of its eyes.

    Attributes:
        picture: The whole face.
        crop: The set's own crop of that eye.
        centre: That crop's (x, y) in the face.
    """

    picture: np.ndarray
    crop: np.ndarray
    centre: np.ndarray


def london_faces() -> list[Face]:
    """Read each eye of the London training subjects."""
    root = real_data.root()
    with (root / "london" / "crops.csv").open(newline="") as file:
        rows = [row for row in csv.DictReader(file) if int(row["stem"][:3]) in real_data.LONDON_SUBJECTS["train"]]
    pictures = {name: _grey(images.read_image(root / "faces/london" / name)) for name in {r["source"] for r in rows}}
    faces = []
    for row in rows:
        crop = _grey(images.read_image(root / "london" / row["stem"][:3] / f"{row['stem']}.png"))
        corner = np.array([int(row["x"]), int(row["y"])])
        faces.append(Face(pictures[row["source"]], crop, corner + np.array(crop.shape[::-1]) / 2))
    return faces


def scenes() -> list[np.ndarray]:
    """Read photographs of no eye that scikit-image and scikit-learn bundle."""
    pictures = [getattr(data, name)() for name in _SCENES] + load_sample_images().images
    return [_grey(np.uint8(255) * picture if picture.dtype == bool else picture) for picture in pictures]


def real_eye(face: Face, rng: Generator) -> np.ndarray:
    """Cut an eye out of a face, from a close-up to a wide crop, and at times blank it or give it spectacles."""
    crop_size = np.array(face.crop.shape[::-1], float)
    width = crop_size[0]
    source, centre = face.crop, crop_size / 2
    kind = rng.random()
    size = crop_size * 1.25 ** rng.uniform(-1, 1)
    if kind < 0.3:
        size = width * rng.uniform(0.36, 0.7) * np.array([1, rng.uniform(0.6, 0.9)])
    elif kind < 0.55:
        source, centre = face.picture, face.centre
        size = width * rng.uniform(0.7, 1.5) * np.array([1, rng.uniform(0.55, 1.1)])

    reach = np.minimum(centre, width).astype(int)
    left, top = centre.astype(int) - reach
    source = source[top : top + 2 * reach[1], left : left + 2 * reach[0]].copy()
    if rng.random() < 0.15:
        _blank(source, reach, _EYE_WIDTH * width, rng)
    if rng.random() < 0.12:
        _add_spectacles(source, reach, _EYE_WIDTH * width, rng)
    if kind > 0.85:
        return _retouched(source, rng)
    border = cv2.BORDER_REPLICATE if rng.random() < 0.3 else cv2.BORDER_REFLECT
    picture = _cut(source, reach + size * rng.uniform(-0.12, 0.12, 2), size, rng.normal(0, 7), border)
    if kind < 0.3:  # a true close-up is sharper than an enlargement
        picture = cv2.resize(picture, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC)
        amount = rng.uniform(0.5, 2)
        picture = cv2.addWeighted(picture, 1 + amount, cv2.GaussianBlur(picture, (0, 0), 1.5), -amount, 0)
    return _retouched(picture, rng)


def rendered_eye(number: int, rng: Generator) -> list[np.ndarray]:
    """Render an eye as a close-up, or as Cross-Eyed frames it, and return it plain and blanked."""
    identity = Identity.draw(_IDENTITY_SEED, number)
    is_infrared = rng.random() < 0.2
    if rng.random() < 0.3:
        width = int(rng.integers(120, 260))
        is_infrared = rng.random() < 0.5
        capture = paired_captures(identity, rng, (width, width * 8 // 9))[is_infrared]
    else:
        size = (300, int(rng.integers(165, 230)))
        capture = Capture.draw(rng, GAZES[rng.integers(len(GAZES))], size, harsh=rng.random() < 0.4)
        if rng.random() < 0.3:
            capture = capture.with_pose(iris_width=size[0] * rng.uniform(0.4, 0.65))
    if rng.random() < 0.55:  # as a larger photograph is, once it has been reduced
        quiet = replace(capture.camera, noise=capture.camera.noise * rng.uniform(0.1, 0.4), jpeg_quality=98)
        capture = replace(capture, camera=quiet)
    picture = _grey(render(in_infrared(identity) if is_infrared else identity, capture).image)
    fill = np.uint8(0 if rng.random() < 0.7 else rng.integers(256))
    return [picture, np.where(View(identity, capture.pose).gap > 0, picture, fill)]


def varied(picture: np.ndarray, rng: Generator) -> np.ndarray:
    """Crop a rendered eye a little, and change its tones."""
    rows, columns = picture.shape
    top, bottom, left, right = (rng.uniform(0, 0.12, 4) * (rows, rows, columns, columns)).astype(int)
    return _retouched(picture[top : rows - bottom, left : columns - right], rng)


def no_eye(faces: list[Face], photographs: list[np.ndarray], rng: Generator) -> np.ndarray:
    """Draw another part of a face, a whole face, a part of one of the `photographs`, or a pattern."""
    kind = rng.random()
    face = faces[rng.integers(len(faces))]
    aspect = np.array([1, rng.uniform(0.6, 1.1)])
    if kind < 0.3:
        size = log_uniform(rng, 90, 330) * aspect
        while True:
            centre = rng.normal((675, 760), (170, 230))
            if abs(centre[1] - face.centre[1]) > size[1] / 2 + 25:
                return _retouched(_cut(face.picture, centre, size, rng.normal(0, 5)), rng)
    if kind < 0.35:
        size = rng.uniform(200, 450) * aspect[::-1]
        small = cv2.resize(face.picture, (450, 450), interpolation=cv2.INTER_AREA)
        return _retouched(_cut(small, rng.normal(225, 15, 2), size, rng.normal(0, 5)), rng)
    if kind < 0.7:
        photograph = photographs[rng.integers(len(photographs))]
        frame = np.array(photograph.shape[::-1])
        size = log_uniform(rng, 70, (frame / aspect).min()) * aspect
        angle = rng.uniform(0, 360) * (rng.random() < 0.5)
        picture = _cut(photograph, rng.uniform(size / 2 - 20, frame - size / 2 + 20), size, angle)
        return _retouched(255 - picture if rng.random() < 0.3 else picture, rng)
    return _pattern(rng)


def _pattern(rng: Generator) -> np.ndarray:
    """Clouds, gradients or noise, under discs and marks."""
    picture = np.full((160, 200), rng.uniform(30, 225), np.float32)
    roughness = rng.uniform(-1.2, 0.2)
    contrast = log_uniform(rng, 3, 60)
    for cells in (2, 4, 8, 16, 32, 64, 160)[: rng.integers(1, 8)]:
        picture += contrast * (cells / 2) ** roughness * stretched(rng.standard_normal((cells, cells)), picture)
    if rng.random() < 0.4:
        for _ in range(round(log_uniform(rng, 1, 40))):
            centre = rng.normal((100, 80), 45).astype(int).tolist()
            axes = (log_uniform(rng, 5, 60) * rng.uniform(0.6, 1, 2)).astype(int).tolist()
            cv2.ellipse(picture, centre, axes, rng.uniform(0, 180), 0, 360, rng.uniform(0, 255), -1)
    if rng.random() < 0.5:
        picture += stretched(draw_mark(rng), picture) * (rng.uniform(0, 255) - picture)
    if rng.random() < 0.5:
        picture += log_uniform(rng, 0.5, 60) * rng.standard_normal(picture.shape)
    return to_levels(picture)


def _blank(picture: np.ndarray, centre: np.ndarray, eye_width: float, rng: Generator) -> None:
    """Fill an almond, an ellipse or a box over the eye's opening."""
    x = np.linspace(-1, 1, 21)
    height = (1 - x**2) ** rng.choice([1, 1, 0.5, 0.5, 0])
    half_size = eye_width * rng.uniform((0.42, 0.15), (0.65, 0.3))
    outline = centre + rng.normal(0, 2, 2) + half_size * np.r_[np.c_[x, height], np.c_[-x, -height]]
    cv2.fillPoly(picture, [outline.astype(np.int32)], 0 if rng.random() < 0.6 else int(rng.integers(256)))


def _add_spectacles(picture: np.ndarray, centre: np.ndarray, eye_width: float, rng: Generator) -> None:
    angles = np.linspace(0, 2 * np.pi, 48)
    circle = np.c_[np.cos(angles), np.sin(angles)]
    half_size = eye_width * rng.uniform((0.75, 0.45), (1.15, 0.85))
    middle = centre + rng.normal((0, 6), 5)
    rim = middle + half_size * np.sign(circle) * abs(circle) ** rng.uniform(0.3, 1)
    sides = [middle + half_size * [(side, -0.3), (3 * side, -0.4)] for side in (-1, 1)]
    ink = int(rng.integers(60) if rng.random() < 0.7 else rng.integers(256))
    lines = [line.astype(np.int32) for line in (rim, *sides)]
    cv2.polylines(picture, lines, False, ink, int(rng.integers(2, 11)), cv2.LINE_AA)
    if rng.random() < 0.5:
        glare = np.zeros_like(picture)
        place = (middle + half_size * rng.uniform(-0.7, 0.7, 2)).astype(int).tolist()
        cv2.ellipse(glare, place, rng.integers(4, 22, 2).tolist(), 0, 0, 360, int(rng.integers(40, 200)), -1)
        cv2.add(picture, cv2.GaussianBlur(glare, (0, 0), rng.uniform(0.7, 4)), dst=picture)


def _cut(
    picture: np.ndarray, centre: np.ndarray, size: np.ndarray, angle: float, border: int = cv2.BORDER_REFLECT
) -> np.ndarray:
    transform: np.ndarray = cv2.getRotationMatrix2D(centre.astype(float).tolist(), angle, 1)
    transform[:, 2] += size / 2 - centre
    return cv2.warpAffine(picture, transform, size.astype(int).tolist(), flags=cv2.INTER_CUBIC, borderMode=border)


def _retouched(picture: np.ndarray, rng: Generator) -> np.ndarray:
    """Another exposure and tone curve, which at times burn out the highlights."""
    if rng.random() < 0.3:
        return picture
    bright, peak = np.percentile(picture[::4, ::4], (85, 97)).astype(int)
    curve = (np.arange(256) / (peak + 1)) ** log_uniform(rng, 0.6, 1.6) * rng.uniform(120, 290)
    # Skin that is burnt out is a fault, so most of the picture stays below white.
    return to_levels(curve * 245 / max(curve[bright], 245))[picture]


def _grey(picture: np.ndarray) -> np.ndarray:
    return picture if picture.ndim == 2 else cv2.cvtColor(np.ascontiguousarray(picture[..., :3]), cv2.COLOR_RGB2GRAY)
