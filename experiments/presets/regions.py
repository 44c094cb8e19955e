"""Pictures for the sclera networks: rendered eyes, London eyes, the two combined, and pictures with no eye.

Each is the array `picture`, uint8 (384, 512, 4): RGB, then one bit for every class that the pixel may belong to.
"""

from dataclasses import replace
from importlib import resources
from pathlib import Path

import cv2
import numpy as np
from scipy.interpolate import PchipInterpolator

from experiments import real_data
from experiments.presets.seeds import REGION_SEED
from sclera_keras.datasets.synthetic import Capture, Identity, lifelike, render
from sclera_keras.datasets.synthetic.fields import blur, ramp
from sclera_keras.datasets.synthetic.marks import Mark
from sclera_keras.datasets.synthetic.view import View
from sclera_keras.eye import GAZES
from sclera_keras.io import images
from sclera_keras.training.material import Arrays

WIDTH = 512
HEIGHT = 384
CANVAS = (WIDTH, HEIGHT)

# The classes' bits.
BACKGROUND = 1
SCLERA = 2
IRIS = 4
HIDDEN_IRIS = 8

# Shares of the rendered eyes.
_GAZE_SHARES = (0.18, 0.18, 0.46, 0.18)
_HARSH = 0.4
_CLOSED = 0.04
_DISTANT = 0.15
_IN_REAL_SKIN = 0.35
_LID_PULLED = 0.2
_SPECTACLES = 0.1
_STRAINED = 0.35
_LONG_LASHES = 0.15

_WITH_EYES = 0.55  # of the pictures of faces

_MIN_IRIS_IN_REAL_SKIN = 70  # pixels: around a smaller one, a London crop would not fill the picture
_CHEEK_ROWS = 52  # at the foot of a London crop, below the eye
_LID_ROWS = slice(55, 115)  # of a London crop, which hold the eye
SCENES = (
    "brick.png", "cell.png", "chessboard_RGB.png", "clock_motion.png", "coffee.png", "coins.png", "color.png",
    "grass.png", "gravel.png", "hubble_deep_field.jpg", "ihc.png", "moon.png", "motorcycle_left.png", "page.png",
    "retina.jpg", "rocket.jpg", "text.png",
)  # fmt: skip


def rendered_eye(skins: list[Path], is_lifelike: bool, number: int) -> Arrays:
    """One capture of a rendered identity. A lifelike one may have spectacles, a pulled lid or a strained gaze."""
    rng = np.random.default_rng([REGION_SEED, number, 9])
    draw_identity = lifelike.identity if is_lifelike else Identity.draw
    draw_capture = lifelike.capture if is_lifelike else Capture.draw
    identity = draw_identity(REGION_SEED, number, "LR"[number % 2])
    capture = draw_capture(rng, rng.choice(GAZES, p=_GAZE_SHARES), CANVAS, harsh=rng.random() < _HARSH)
    closed = rng.random() < _CLOSED
    if is_lifelike:
        pulled = not closed and rng.random() < _LID_PULLED
        capture = replace(capture, spectacles=rng.random() < _SPECTACLES)
        capture = capture.with_pose(lid_pull=pulled * rng.uniform(1, 5.5))
    distant = rng.random() < _DISTANT
    capture = capture.with_pose(
        iris_width=WIDTH * rng.uniform(0.06, 0.17) if distant else capture.pose.iris_width,
        opening=0.0 if closed else rng.triangular(0.45, 1, 1.45),
        yaw=capture.pose.yaw + rng.normal(0, 6),
        pitch=capture.pose.pitch + rng.normal(-1, 5),
    )
    is_strained = is_lifelike and not closed and rng.random() < _STRAINED
    if is_strained:
        capture = lifelike.strained(capture, rng)
    if is_lifelike and rng.random() < _LONG_LASHES:
        identity = replace(identity, lash_droop=rng.uniform(1, 1.8))
    rendering = render(identity, capture)
    view = View(identity, capture.pose)

    image = rendering.image
    bare = not (closed or is_strained or capture.spectacles or capture.pose.lid_pull)
    if bare and capture.pose.iris_width > _MIN_IRIS_IN_REAL_SKIN and rng.random() < _IN_REAL_SKIN:
        image = in_london_skin(image, view, skins[rng.integers(len(skins))], rng)
    hidden_iris = (view.iris_plane[2] < 1) & rendering.iris.any()
    classes = np.select([rendering.sclera, rendering.iris, hidden_iris], [SCLERA, IRIS, HIDDEN_IRIS], BACKGROUND)
    return _labelled(image, classes)


def london_eye(photograph: Path, mask: Path) -> Arrays:
    """A real eye. Its iris is known only from landmarks, so near that and the lids a pixel may be of two classes."""
    image = images.read_image(photograph)
    zoom = np.array(CANVAS) / image.shape[1::-1]
    points = {part: (xy + 0.5) * zoom - 0.5 for part, xy in real_data.london_landmarks(photograph).items()}
    sclera = blur(cv2.resize(images.read_mask(mask).astype(np.float32), CANVAS), 1.5) > 0.5

    x = np.arange(WIDTH)
    y = np.arange(HEIGHT)[:, None]
    centre_x, centre_y, radius = _fit_circle(points["iris"])
    from_centre = np.hypot(x - centre_x, y - centre_y) / radius  # 1 on the limbus
    below_upper_lid = y - PchipInterpolator(*points["upper_lid"].T)(x)
    above_lower_lid = PchipInterpolator(*points["lower_lid"].T)(x) - y
    from_lids = np.minimum(below_upper_lid, above_lower_lid)  # pixels, below 0 on the skin

    near_skin = from_lids < 7
    allowed = BACKGROUND * ((from_centre > 0.85) & (near_skin | (from_centre > 1.25)))
    allowed += IRIS * ((from_centre < 1.25) & (from_lids > -5))
    allowed += HIDDEN_IRIS * ((from_centre < 1.2) & near_skin)
    return _labelled(cv2.resize(image, CANVAS, interpolation=cv2.INTER_CUBIC), np.where(sclera, SCLERA, allowed))


def no_eye(skins: list[Path], number: int) -> Arrays:
    """A crop of one of scikit-image's photographs or, one time in four, of a cheek. It is all background."""
    rng = np.random.default_rng([REGION_SEED, number, 12])
    if number % 4:
        image = images.read_image(str(resources.files("skimage.data") / SCENES[rng.integers(len(SCENES))]))
    else:
        image = images.read_image(skins[rng.integers(len(skins))])[-_CHEEK_ROWS:]
    size = np.array(image.shape[:2])
    rows, columns = (size * rng.uniform(0.25, 1)).astype(int)
    top, left = rng.integers(0, size - [rows, columns] + 1)
    crop = cv2.resize(image[top : top + rows, left : left + columns], CANVAS)
    return _labelled(crop, np.full((HEIGHT, WIDTH), BACKGROUND))


def london_face(faces: list[Path], number: int) -> Arrays:
    """Any part of a real face, from a nostril or a smile to the whole of it. Only a neutral face has labelled eyes."""
    rng = np.random.default_rng([REGION_SEED, number, 13])
    with_eyes = rng.random() < _WITH_EYES
    candidates = [face for face in faces if not with_eyes or _has_labelled_eyes(face)]
    face = candidates[rng.integers(len(candidates))]
    image = images.read_image(face)
    classes = np.full(image.shape[:2], BACKGROUND, np.uint8)
    unlabelled = np.zeros_like(classes)
    for photograph, place in real_data.london_crops(face).items():
        if _mask_of(photograph).exists():
            bits = london_eye(photograph, _mask_of(photograph))["picture"][..., 3]
            bits = cv2.resize(bits, classes[place].shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
            classes[place] = np.where(bits == BACKGROUND, classes[place], bits)
        else:
            unlabelled[place][_LID_ROWS] = 1

    while True:
        columns = int(len(image) * min(1, np.exp(rng.uniform(-1.3 if with_eyes else -2.3, 0.3))))
        rows = columns * HEIGHT // WIDTH
        middle = rng.normal(len(image) / 2, len(image) / 6, 2) - [rows / 2, columns / 2]
        top, left = np.clip(middle, 0, [len(image) - rows, len(image) - columns]).astype(int)
        part = np.s_[top : top + rows, left : left + columns]
        if not unlabelled[part].any() and (not with_eyes or (classes[part] == IRIS).any()):
            break
    crop = cv2.resize(image[part], CANVAS, interpolation=cv2.INTER_AREA if columns > WIDTH else cv2.INTER_CUBIC)
    return _labelled(crop, cv2.resize(classes[part], CANVAS, interpolation=cv2.INTER_NEAREST_EXACT))


def drawing(number: int) -> Arrays:
    """Marks and a few dark discs on a flat or shaded ground, as on a page, a wall or a plate. It is all background."""
    rng = np.random.default_rng([REGION_SEED, number, 14])
    ground = rng.uniform(30, 300) + rng.normal(0, rng.choice([3, 30]), (3, 3, 3))
    image = cv2.resize(np.clip(ground, 0, 255).astype(np.uint8), CANVAS)
    for _ in range(rng.integers(4)):
        centre = (int(rng.integers(WIDTH)), int(rng.integers(HEIGHT)))
        cv2.circle(image, centre, int(rng.integers(15, 130)), rng.uniform(0, 120, 3).tolist(), -1, cv2.LINE_AA)
    image = Mark.draw(rng).apply(image)
    return _labelled(image, np.full((HEIGHT, WIDTH), BACKGROUND))


def between_bars(picture: np.ndarray, zoom: float, rng: np.random.Generator) -> np.ndarray:
    """Cut a labelled picture closer by `zoom`, and squeeze it between bars, as a network's input squeezes a screen."""
    rows, columns = (round(length / max(zoom, 1)) for length in (HEIGHT, WIDTH))
    top, left = (HEIGHT - rows) // 2, (WIDTH - columns) // 2
    part = picture[top : top + rows, left : left + columns]
    shares = [(rng.uniform(0.3, 0.8), 0.95), (0.95, rng.uniform(0.35, 0.8)), (rng.uniform(0.5, 0.9),) * 2]
    rows, columns = np.multiply(shares[rng.integers(len(shares))], (HEIGHT, WIDTH)).astype(int)
    top, left = (rng.uniform(0.3, 0.7, 2) * (HEIGHT - rows, WIDTH - columns)).astype(int)
    screen = np.empty_like(picture)
    screen[:] = (*rng.choice([np.zeros(3), np.full(3, 255), rng.uniform(0, 255, 3)]), BACKGROUND)
    inside = screen[top : top + rows, left : left + columns]
    inside[..., :3] = cv2.resize(part[..., :3], (columns, rows), interpolation=cv2.INTER_AREA)
    inside[..., 3] = cv2.resize(part[..., 3], (columns, rows), interpolation=cv2.INTER_NEAREST_EXACT)
    return screen


def _mask_of(crop: Path) -> Path:
    return crop.with_stem(f"{crop.stem}_sclera")


def _has_labelled_eyes(face: Path) -> bool:
    crops = real_data.london_crops(face)
    return bool(crops) and all(_mask_of(crop).exists() for crop in crops)


def _labelled(image: np.ndarray, class_bits: np.ndarray) -> Arrays:
    return {"picture": np.dstack([image, class_bits.astype(np.uint8)])}


def _fit_circle(points: np.ndarray) -> tuple[float, float, float]:
    """The x, y and radius, by least squares."""
    terms = np.column_stack([2 * points, np.ones(len(points))])
    x, y, offset = np.linalg.lstsq(terms, (points**2).sum(1))[0]
    return x, y, np.sqrt(offset + x * x + y * y)


def in_london_skin(image: np.ndarray, view: View, photograph: Path, rng: np.random.Generator) -> np.ndarray:
    """A real face around the rendered eyeball and lid margins, with the rendered lashes and pores laid over it."""
    landmarks = real_data.london_landmarks(photograph)
    real_lids = np.concatenate([landmarks["upper_lid"], landmarks["lower_lid"]])
    x = np.linspace(*view.corners, 5)
    if view.identity.side == "L":
        x = x[::-1]
    rendered_lids = view.to_pixels(np.concatenate([np.stack([x, view.lid(x, upper)], 1) for upper in (True, False)]))
    affine = np.linalg.lstsq(np.column_stack([real_lids, np.ones(len(real_lids))]), rendered_lids)[0].T
    crop = images.read_image(photograph)
    face = cv2.warpAffine(crop, affine, view.pose.size, None, cv2.INTER_CUBIC, cv2.BORDER_REPLICATE)

    floor = 4.0  # levels, added so that black is never divided by
    rendered = image.astype(np.float32) + floor
    detail = (rendered / blur(rendered, 0.3 * view.scale)) ** rng.uniform(0.3, 1)
    near_eye = (view.gap > 2) & (view.gap < 8)
    relit = (face + floor) * detail * rendered[near_eye].mean(0) / (face[near_eye].mean(0) + floor)
    real_share = ramp(view.gap, 0.5, rng.uniform(1.5, 3))[..., None]
    return np.clip(rendered + (relit - rendered) * real_share - floor, 0, 255).astype(np.uint8)
