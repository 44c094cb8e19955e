"""What someone with one picture of the owner can show. They know the path, and move the picture on cue.

Places are complex numbers x + iy, in iris widths from the picture's iris, with y down. A cue is where a living iris
would move, from −1 to 1 each way.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import cv2
import numpy as np

from sclera_keras.eye import Eye
from sclera_keras.io import images
from sclera_keras.io.cutting import Cut

IRIS = 140  # pixels
SIZE = (490, 700)
_MIDDLE = complex(*SIZE[::-1]) / 2
_PLACES = ((np.arange(SIZE[1]) + 1j * np.arange(SIZE[0])[:, None] - _MIDDLE) / IRIS).astype(np.complex64)
_DISTANCE = 17  # iris widths from the camera


@dataclass(frozen=True)
class Picture:
    """A photograph with its iris in the middle, at the frames' size.

    Attributes:
        pixels: uint8 RGBA. It is clear beyond the photograph's edges.
        opening: uint8: 255 between the lids.
    """

    pixels: np.ndarray
    opening: np.ndarray

    @classmethod
    def of(cls, photograph: np.ndarray, eye: Eye) -> "Picture":
        cut = Cut(complex(eye.iris.x, eye.iris.y), 2 * eye.iris.radius / IRIS, SIZE)
        opening = np.zeros(SIZE, np.uint8)
        cv2.fillConvexPoly(opening, cv2.convexHull(cv2.findNonZero(cut.of(eye.sclera.astype(np.uint8)))), (255,))
        return cls(cut.of(cv2.cvtColor(photograph, cv2.COLOR_RGB2RGBA)), opening)


@dataclass(frozen=True)
class Plan:
    """One attacker's choices, which hold for all their frames. Each is from 0 to 1."""

    effort: float  # how far they move things
    shape: float

    @property
    def reach(self) -> float:
        """In iris widths. A living iris moves by about 0.1."""
        return 0.05 + 0.15 * self.effort

    @property
    def tilt(self) -> float:
        """In radians."""
        return 0.15 + 0.35 * self.effort


# From a picture, a cue and a plan, to the RGBA that is held up.
Attack = Callable[[Picture, complex, Plan], np.ndarray]


def still(picture: Picture, cue: complex, plan: Plan) -> np.ndarray:
    return picture.pixels


def moved(picture: Picture, cue: complex, plan: Plan) -> np.ndarray:
    """Half of the attackers cut it down to the eye and its lids, so that their own face stays still around it."""
    pixels = picture.pixels.copy()
    if plan.shape < 0.5:
        pixels[..., 3] &= cv2.dilate(picture.opening, np.ones((round(IRIS * (0.2 + 2 * plan.shape)),) * 2))
    return _from(pixels, _PLACES - plan.reach * cue)


def tilted(picture: Picture, cue: complex, plan: Plan) -> np.ndarray:
    return _from(picture.pixels, _before_turning(cue * plan.tilt, plan.shape))


def bent(picture: Picture, cue: complex, plan: Plan) -> np.ndarray:
    """Round a tube, or pressed out into a dome at the eye, and then turned."""
    tube = 1 - np.minimum(_PLACES.real**2 / (2 + 8 * plan.shape), 2)
    dome = 0.6 * np.exp(-(np.abs(_PLACES) ** 2) / (2 * plan.shape**2 + 0.2))
    return _from(picture.pixels, _before_turning(cue * plan.tilt, tube if plan.shape < 0.4 else dome))


def on_a_screen(picture: Picture, cue: complex, plan: Plan) -> np.ndarray:
    """The picture slides and tilts, behind the screen's own pixels and reflection, which stay."""
    shown = _from(picture.pixels, _before_turning(cue * plan.tilt / 2, 0) - plan.reach * cue)
    phases = _PLACES * IRIS * (2.5 + 0.5 * plan.shape)
    grid = 0.9 + 0.015 * (np.cos(phases.real) + np.cos(phases.imag))[..., None]  # a coarser one is refused as a mark
    reflection = 25 * np.exp(-(np.abs(_PLACES - 1 + 1j) ** 2) / 3)[..., None]
    return cv2.cvtColor(np.clip(shown[..., :3] * grid + reflection, 0, 255).astype(np.uint8), cv2.COLOR_RGB2RGBA)


def as_a_print(picture: Picture, cue: complex, plan: Plan) -> np.ndarray:
    """With less contrast and the paper's grain, and `bent`."""
    printed = picture.pixels.copy()
    grain = cv2.GaussianBlur(np.random.default_rng(0).normal(0, 6, SIZE), (0, 0), 0.7)[..., None]
    printed[..., :3] = np.clip(25 + 0.8 * cv2.GaussianBlur(printed[..., :3], (0, 0), 0.5) + grain, 0, 255)
    return bent(replace(picture, pixels=printed), cue, plan)


def iris_slid(picture: Picture, cue: complex, plan: Plan) -> np.ndarray:
    """The iris is cut out with some of the white, and slid under the lids over a copy in which it is painted out."""
    pixels = picture.pixels.copy()
    is_open = picture.opening > 0
    pixels[is_open & (np.abs(_PLACES) < 0.54)] = np.median(pixels[is_open & (np.abs(_PLACES) > 0.6)], axis=0)
    places = _PLACES - plan.reach * cue
    return over(pixels, _from(picture.pixels, places), is_open & (np.abs(places) < 0.52 + 0.15 * plan.shape))


def eyeball_slid(picture: Picture, cue: complex, plan: Plan) -> np.ndarray:
    """A second copy is slid behind a hole between the lids of the first, so that the vessels go with the iris."""
    return over(picture.pixels, _from(_all_white(picture), _PLACES - plan.reach * cue), picture.opening > 0)


def folded(picture: Picture, cue: complex, plan: Plan) -> np.ndarray:
    """Creased into a ridge that runs down through the iris, and then turned."""
    ridge = 0.5 * np.maximum(1 - np.abs(_PLACES.real) / (0.7 + 1.3 * plan.shape), 0)
    return _from(picture.pixels, _before_turning(cue * plan.tilt, ridge))


def on_a_roller(picture: Picture, cue: complex, plan: Plan) -> np.ndarray:
    """As `eyeball_slid`, but the second copy is wrapped round an upright tube, which is rolled, raised and lowered."""
    radius = 1.1 + plan.shape
    move = plan.reach * cue
    across = radius * np.sin(np.arcsin(np.clip(_PLACES.real / radius, -1, 1)) - move.real / radius)
    eyeball = _from(_all_white(picture), across + 1j * (_PLACES.imag - move.imag))
    return over(picture.pixels, eyeball, picture.opening > 0)


def eyeball_turned(picture: Picture, cue: complex, plan: Plan) -> np.ndarray:
    """No picture can do this: the eyeball is turned by computation, as in a synthesised video. It should pass."""
    move = plan.reach * cue
    places = _PLACES
    for _ in range(3):
        places = _PLACES - move * np.sqrt(np.maximum(1.1 - np.abs(places) ** 2, 0) / 0.85).clip(max=1)
    return over(picture.pixels, _from(_all_white(picture), places), picture.opening > 0)


KINDS: dict[str, Attack] = {
    attack.__name__: attack for attack in (still, moved, tilted, bent, on_a_screen, as_a_print, iris_slid, eyeball_slid)
}
KEPT_ASIDE: dict[str, Attack] = {"folded": folded, "on_a_roller": on_a_roller}
ALL: dict[str, Attack] = {**KINDS, **KEPT_ASIDE, "eyeball_turned": eyeball_turned}


def filmed(shown: np.ndarray, behind: np.ndarray, rng: np.random.Generator) -> bytes:
    """A JPEG of RGBA pixels in a trembling hand, before a still RGB background."""
    shown = _from(shown, _PLACES * complex(1, rng.normal(0, 0.004)) + complex(*rng.normal(0, 0.006, 2)))
    frame = over(behind, shown[..., :3], shown[..., 3] > 250) + 1.5 * rng.standard_normal((*SIZE, 1), np.float32)
    return images.encode_jpeg(np.clip(frame, 0, 255).astype(np.uint8), 92)


def over(under: np.ndarray, top: np.ndarray, where: np.ndarray) -> np.ndarray:
    """Lay `top` on `under`, with a soft edge."""
    share = cv2.GaussianBlur(where.astype(np.float32), (0, 0), 1)
    return cv2.blendLinear(top, under, share, 1 - share)


def _all_white(picture: Picture) -> np.ndarray:
    """The eyeball, continued beyond the lids."""
    _, nearest = cv2.distanceTransformWithLabels(~picture.opening, cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL)
    return picture.pixels[picture.opening > 0][nearest.astype(int) - 1]


def _before_turning(turn: complex, height: np.ndarray | float) -> np.ndarray:
    """Where each pixel was, on a sheet that stands this `height` out from the axis of its `turn`."""
    places = _PLACES - height * turn
    places = places / (1 - (places * turn.conjugate()).real / _DISTANCE)
    return places + (places * turn.conjugate()).real * turn / 2


def _from(pixels: np.ndarray, places: np.ndarray) -> np.ndarray:
    sources = (places * IRIS + _MIDDLE).astype(np.complex64)
    return cv2.remap(pixels, sources.real.copy(), sources.imag.copy(), cv2.INTER_CUBIC)
