"""Pictures for the sclera networks: rendered eyes, London eyes, the two combined, and pictures with no eye.

Each is (384, 512, 4) uint8: RGB, then one bit for every class that the pixel may belong to.
"""

from importlib import resources
from pathlib import Path

import cv2
import numpy as np
from scipy.interpolate import PchipInterpolator

from experiments import real_data
from experiments.presets.workers import REGION_SEED, on_all_cores
from sclera_keras.eye import GAZES
from sclera_keras.io import images
from sclera_keras.synthetic import Capture, Identity, render
from sclera_keras.synthetic.fields import blur, ramp
from sclera_keras.synthetic.view import View

CANVAS = (512, 384)  # width, height
BACKGROUND, SCLERA, IRIS, HIDDEN_IRIS = 1, 2, 4, 8
_NO_EYE = [
    "brick.png", "cell.png", "chessboard_RGB.png", "clock_motion.png", "coffee.png", "coins.png", "color.png",
    "grass.png", "gravel.png", "hubble_deep_field.jpg", "ihc.png", "moon.png", "motorcycle_left.png", "page.png",
    "retina.jpg", "rocket.jpg", "text.png",
]  # fmt: skip


def rendered_regions(count: int, first: int = 0) -> np.ndarray:
    """One capture each of `count` identities."""
    return np.stack(list(on_all_cores(_rendered, range(first, first + count))))


def london_regions() -> np.ndarray:
    """The London training subjects."""
    return np.stack([_london(*pair) for pair in real_data.london("train")])


def empty_regions(count: int) -> np.ndarray:
    """Crops of scikit-image's photographs, and of London skin below the eye."""
    rng = np.random.default_rng(REGION_SEED)
    scenes = [images.read_image(str(resources.files("skimage.data") / name)) for name in _NO_EYE]
    cheeks = [images.read_image(photograph)[-52:] for photograph, _ in real_data.london("train")]
    crops = []
    for index in range(count):
        pool = scenes if index % 4 else cheeks
        picture = pool[rng.integers(len(pool))]
        rows, columns = (np.array(picture.shape[:2]) * rng.uniform(0.25, 1)).astype(int)
        top, left = rng.integers(0, np.array(picture.shape[:2]) - [rows, columns] + 1)
        crop = cv2.resize(picture[top : top + rows, left : left + columns], CANVAS)
        crops.append(np.dstack([crop, np.full(CANVAS[::-1], BACKGROUND, np.uint8)]))
    return np.stack(crops)


def _rendered(index: int) -> np.ndarray:
    rng = np.random.default_rng([REGION_SEED, index, 9])
    identity = Identity.draw(REGION_SEED, index, "LR"[index % 2])
    capture = Capture.draw(rng, rng.choice(GAZES, p=(0.18, 0.18, 0.46, 0.18)), CANVAS, harsh=rng.random() < 0.4)
    closed, far = rng.random(2) < (0.04, 0.15)
    capture = capture.with_pose(
        iris_width=CANVAS[0] * rng.uniform(0.06, 0.17) if far else capture.pose.iris_width,
        opening=0.0 if closed else rng.triangular(0.45, 1, 1.45),
        yaw=capture.pose.yaw + rng.normal(0, 6),
        pitch=capture.pose.pitch + rng.normal(-1, 5),
    )
    rendering, view = render(identity, capture), View(identity, capture.pose)
    image = rendering.image
    if not closed and capture.pose.iris_width > 70 and rng.random() < 0.35:
        image = _in_london_skin(image, view, rng)
    hidden = (view.iris_plane[2] < 1) & rendering.iris.any()
    classes = np.select([rendering.sclera, rendering.iris, hidden], [SCLERA, IRIS, HIDDEN_IRIS], BACKGROUND)
    return np.dstack([image, classes.astype(np.uint8)])


def _in_london_skin(image: np.ndarray, view: View, rng: np.random.Generator) -> np.ndarray:
    """A real face around the rendered eyeball and lid margins, with the rendered lashes and pores laid over it."""
    pairs = real_data.london("train")
    photograph, _ = pairs[rng.integers(len(pairs))]
    landmarks = real_data.london_landmarks(photograph)
    x = np.linspace(*view.corners, 5)[:: 1 if view.identity.side == "R" else -1]
    ours = view.to_pixels(np.concatenate([np.stack([x, view.lid(x, upper)], 1) for upper in (True, False)]))
    theirs = np.concatenate([landmarks["upper_lid"], landmarks["lower_lid"]])
    fit = np.linalg.lstsq(np.column_stack([theirs, np.ones(len(theirs))]), ours)[0].T
    face = cv2.warpAffine(images.read_image(photograph), fit, CANVAS, None, cv2.INTER_CUBIC, cv2.BORDER_REPLICATE)

    rendered, around = image.astype(np.float32) + 4, (view.gap > 2) & (view.gap < 8)
    detail = (rendered / blur(rendered, 0.3 * view.scale)) ** rng.uniform(0.3, 1)
    relit = (face + 4.0) * detail * rendered[around].mean(0) / (face[around].mean(0) + 4)
    share = ramp(view.gap, 0.5, rng.uniform(1.5, 3))[..., None]
    return np.clip(rendered + (relit - rendered) * share - 4, 0, 255).astype(np.uint8)


def _london(photograph: Path, mask: Path) -> np.ndarray:
    image = images.read_image(photograph)
    zoom = np.array(CANVAS) / image.shape[1::-1]
    points = {part: (xy + 0.5) * zoom - 0.5 for part, xy in real_data.london_landmarks(photograph).items()}
    sclera = blur(cv2.resize(images.read_mask(mask).astype(np.float32), CANVAS), 1.5) > 0.5

    # The iris is known only from landmarks, so near its outline and the lids a pixel may be either of two classes.
    y, x = np.arange(CANVAS[1])[:, None], np.arange(CANVAS[0])
    a, b, c = np.linalg.lstsq(np.column_stack([2 * points["iris"], np.ones(8)]), (points["iris"] ** 2).sum(1))[0]
    radius = np.hypot(x - a, y - b) / np.sqrt(c + a * a + b * b)
    upper, lower = (PchipInterpolator(*points[lid].T)(x) for lid in ("upper_lid", "lower_lid"))
    inside = np.minimum(y - upper, lower - y)
    allowed = (
        BACKGROUND * ((radius > 0.85) & ((inside < 7) | (radius > 1.25)))
        + IRIS * ((radius < 1.25) & (inside > -5))
        + HIDDEN_IRIS * ((radius < 1.2) & (inside < 7))
    )
    classes = np.where(sclera, SCLERA, allowed).astype(np.uint8)
    return np.dstack([cv2.resize(image, CANVAS, interpolation=cv2.INTER_CUBIC), classes])
