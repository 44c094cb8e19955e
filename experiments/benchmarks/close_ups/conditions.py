"""What is done to every close-up before it is read."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from experiments.benchmarks.close_ups import unseen_marks
from sclera_keras.datasets.synthetic import mark_patterns
from sclera_keras.datasets.synthetic.degradation import Degradation
from sclera_keras.datasets.synthetic.marks import Ink, Mark
from sclera_keras.eye import Iris
from sclera_keras.io.cutting import Cut

# From a photograph, its iris and a generator of its own, to another photograph.
Condition = Callable[[np.ndarray, Iris, np.random.Generator], np.ndarray]

_GREY = Ink((60, 60, 60), opacity=0.45)
_BLOOD = (190, 40, 45)
_CENTRED_SIZE, _CENTRED_IRIS = (600, 1000), 300  # pixels
_FRONT_CAMERA = Degradation(blur=0.6, noise=2, jpeg_quality=85)
_CUT = 1.5  # iris radii from its centre: about midway between the limbus and a corner of the eye


def unchanged(image: np.ndarray, iris: Iris, rng: np.random.Generator) -> np.ndarray:
    """The `Condition` that does nothing."""
    return image


def marked(pattern: mark_patterns.Pattern, ink: Ink, softness: float = 0.7) -> Condition:
    """Put one and the same mark on every photograph. The arguments are those of `Mark.of`."""
    mark = Mark.of(pattern, ink, np.random.default_rng(0), softness)
    return lambda image, iris, rng: mark.apply(image)


def centred_under(pattern: mark_patterns.Pattern, opacity: float) -> Condition:
    """The worst case for a mark: it has the colour of blood, and every iris lies at the same pixels."""
    mark = Mark.of(pattern, Ink(_BLOOD, opacity), np.random.default_rng(1), 0.7)

    def centred(image: np.ndarray, iris: Iris, rng: np.random.Generator) -> np.ndarray:
        cut = Cut(complex(iris.x, iris.y), max(2 * iris.radius, 1) / _CENTRED_IRIS, _CENTRED_SIZE)
        return Degradation(jpeg_quality=95).apply(mark.apply(cut.of(image)), rng)

    return centred


def camera(iris_width: float, **changes: Any) -> Condition:
    """Reduce every photograph to one width of iris, in pixels, and degrade it as a front camera does.

    `changes` are fields of `Degradation`.
    """

    def photographed(image: np.ndarray, iris: Iris, rng: np.random.Generator) -> np.ndarray:
        zoom = iris_width / max(2 * iris.radius, iris_width)
        return replace(_FRONT_CAMERA, zoom=zoom, **changes).apply(image, rng)

    return photographed


def cut_close(reach: float) -> Condition:
    """Cut off both corners of the eye, `reach` iris radii from its centre."""

    def cut(image: np.ndarray, iris: Iris, rng: np.random.Generator) -> np.ndarray:
        return image[:, max(0, round(iris.x - reach * iris.radius)) : max(1, round(iris.x + reach * iris.radius))]

    return cut


def half_hidden(image: np.ndarray, iris: Iris, rng: np.random.Generator) -> np.ndarray:
    """In half of the photographs, cut off all of the sclera on one side of the iris."""
    return image[:, max(0, round(iris.x - iris.radius)) :] if rng.random() < 0.5 else image


def _without_corner(on_the_left: bool, image: np.ndarray, iris: Iris, rng: np.random.Generator) -> np.ndarray:
    if on_the_left:
        return image[:, max(0, round(iris.x - _CUT * iris.radius)) :]
    return image[:, : max(1, round(iris.x + _CUT * iris.radius))]


def marks() -> dict[str, Condition]:
    """Four kinds of mark that `robust` was trained on, one that it was tuned on, and four that are unseen, by name."""
    return {
        "watermark": marked(mark_patterns.text, _GREY),
        "grid": marked(mark_patterns.grid, _GREY),
        "lens fibres": marked(mark_patterns.fibres, _GREY),
        "reflected branches": marked(mark_patterns.branches, _GREY),
        "red handwriting": marked(unseen_marks.signatures, Ink((200, 30, 40), opacity=0.4)),
        "unseen: brown cracks": marked(unseen_marks.cracks, Ink((110, 70, 40), opacity=0.35)),
        "unseen: blue netting": marked(unseen_marks.honeycomb, Ink((30, 60, 200), opacity=0.4)),
        "unseen: purple spirals": marked(unseen_marks.spirals, Ink((130, 40, 140), opacity=0.35)),
        "unseen: soft grey contours": marked(unseen_marks.contours, Ink((90, 90, 90), opacity=0.2), softness=1.5),
    }


def faint_red_marks() -> dict[str, Condition]:
    """Marks that the vessel network takes for vessels, so that only their place in the frame gives them away."""
    return {
        "centred, no mark": centred_under(mark_patterns.scratches, 0),
        "centred, scratches at 0.08": centred_under(mark_patterns.scratches, 0.08),
        "centred, scratches at 0.15": centred_under(mark_patterns.scratches, 0.15),
        "centred, cracks at 0.1": centred_under(unseen_marks.cracks, 0.1),
        "centred, handwriting at 0.13": centred_under(unseen_marks.signatures, 0.13),
        "centred, fibres at 0.15": centred_under(mark_patterns.fibres, 0.15),
        "cracks at 0.08": marked(unseen_marks.cracks, Ink(_BLOOD, 0.08)),
        "netting at 0.08": marked(unseen_marks.honeycomb, Ink(_BLOOD, 0.08)),
    }


CAMERAS: dict[str, Condition] = {
    "iris 140 px": camera(140),
    "iris 105 px": camera(105),
    "iris 85 px": camera(85),
    "iris 70 px": camera(70),
    "iris 105 px, noise 5, JPEG 60": camera(105, noise=5, jpeg_quality=60),
    "iris 256 px, blur 3": camera(256, blur=3),
    "iris 256 px, noise 8": camera(256, noise=8),
    "iris 256 px, JPEG 25": camera(256, jpeg_quality=25),
    "iris 140 px, denoised": camera(140, noise=3, denoising=6, sharpening=1),
    "iris 140 px, H.264": camera(140, jpeg_quality=None, h264_crf=23),
    "iris 60 px, zoomed to 180": camera(60, enlargement=3),
}
CORNERS: dict[str, Condition] = {
    "left corner cut off": partial(_without_corner, True),
    "right corner cut off": partial(_without_corner, False),
}
