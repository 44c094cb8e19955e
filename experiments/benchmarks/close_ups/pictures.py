"""Pictures that need no folder of close-ups: rendered eyes, and pictures that are no close-up of an eye."""

from collections.abc import Iterator
from dataclasses import replace
from importlib import resources

import cv2
import numpy as np

from experiments import real_data
from sclera_keras.datasets.synthetic import Capture, Identity, lifelike, render
from sclera_keras.io import images

_SEED = 31  # no preset was trained on it
_SIZE = (1200, 800)
_SCREEN = (2532, 1170)  # rows and columns
# Those of scikit-image's photographs with no eye that `experiments.presets.regions` leaves out.
_UNSEEN_SCENES = ("horse.png", "logo.png", "microaneurysms.png", "motorcycle_right.png", "phantom.png")
_FRAMES_APART = 40


def rendered_close_ups(eyes: range, photographs_each: int, is_lifelike: bool) -> tuple[list[np.ndarray], list[str]]:
    """Photographs of `eyes` that look ahead, with no spectacles or finger, and the label of each."""
    numbers = [(eye, number) for eye in eyes for number in range(photographs_each)]
    return [_rendered(eye, number, is_lifelike) for eye, number in numbers], [str(eye) for eye, _ in numbers]


def pulled_lids(count: int) -> Iterator[np.ndarray]:
    """Render `count` macros in which a finger pulls the lower lid down, by 2 to 5 mm."""
    return (_rendered(eye, 0, True, lid_pull) for eye, lid_pull in enumerate(np.linspace(2, 5, count)))


def screenshot(photograph: np.ndarray) -> np.ndarray:
    """A photograph as a phone's screen shows it: at the screen's width, between black bars."""
    rows, columns = _SCREEN
    zoom = columns / photograph.shape[1]
    shown = cv2.resize(photograph, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    above = (rows - len(shown)) // 2
    return np.pad(shown, ((above, rows - len(shown) - above), (0, 0), (0, 0)))


def faces() -> Iterator[np.ndarray]:
    """Read the whole faces of the London test subjects."""
    return map(images.read_image, real_data.london_faces("test"))


def scenes() -> Iterator[np.ndarray]:
    """Real photographs of things, and frames of a video of bottles. Nothing was trained on them."""
    for name in _UNSEEN_SCENES:
        yield images.read_image(str(resources.files("skimage.data") / name))
    for path in sorted(real_data.root().glob("video/*bottle*")):
        video = cv2.VideoCapture(str(path))
        for number in range(0, int(video.get(cv2.CAP_PROP_FRAME_COUNT)), _FRAMES_APART):
            video.set(cv2.CAP_PROP_POS_FRAMES, number)
            yield cv2.cvtColor(video.read()[1], cv2.COLOR_BGR2RGB)


def no_eyes() -> Iterator[np.ndarray]:
    """Real photographs with no eye: `scenes`, and the London test subjects' mouths and ears."""
    yield from scenes()
    for path in real_data.london_faces("test"):
        face = images.read_image(path)
        below_eyes = max(rows.stop for rows, _ in real_data.london_crops(path).values())
        for part in (face[below_eyes : below_eyes + 260, 480:870], face[450:850, 150:450]):
            yield cv2.resize(part, None, fx=3, fy=3, interpolation=cv2.INTER_CUBIC)


def _rendered(eye: int, number: int, is_lifelike: bool, lid_pull: float = 0) -> np.ndarray:
    draw_identity = lifelike.identity if is_lifelike else Identity.draw
    draw_capture = lifelike.capture if is_lifelike else Capture.draw
    capture = draw_capture(np.random.default_rng([_SEED, eye, number]), "straight", _SIZE)
    posed = replace(capture, spectacles=False).with_pose(lid_pull=lid_pull)
    return render(draw_identity(_SEED, eye, "LR"[eye % 2]), posed).image
