"""A picture to the texture around the nearest person's eyes. Stored templates depend on every number here."""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import cv2
import numpy as np

from sclera_keras.errors import UnusablePhotograph
from sclera_keras.eye import ADVICE as SCLERA_ADVICE
from sclera_keras.io import images
from sclera_keras.io.cutting import Cut, turn
from sclera_keras.io.images import Photograph
from sclera_keras.pipeline.finder import Person, Sighting, find_people, finder_fingerprint
from sclera_keras.protection import quality
from sclera_keras.protection.bsif import SIDE, Bsif, Periocular
from sclera_keras.protection.filters import BITS

# The cut, in distances between the pupils. It takes the brow, and leaves out the cheek, which a smile changes, and
# the temple, where hair and the room show. docs/methods.md says how it was chosen.
CUT_SIZE = 0.8 + 0.7j
CUT_CENTRE = -0.15j  # from the iris
_IRISES_BETWEEN_PUPILS = 5.5  # for an eye with no partner
_MIN_IN_FRAME = 0.8  # of the cut
_BANDS = 2  # each with histograms of its own: the brow, and the eye
_BLUR_ALLOWANCE = 2  # times the periocular limits. Levelling blurs every cut a little.
_SMALL_IRIS = 20  # pixels. Below it, the cut is enlarged, and so is blurred.

ADVICE = {
    **quality.ADVICE,
    "no_eye": SCLERA_ADVICE["no_eye"],
    "too_small": f"the face is too small: come closer, until an iris is {_SMALL_IRIS} px wide",
    "too_close": "the skin around the eye is cut off: move back, until the brow and both eyes are in the picture",
}


@dataclass(frozen=True, eq=False)
class AlignedPeriocular(Periocular):
    """The texture around one person's eyes. Its `features` are the mean over both, float32 (20480,).

    Attributes:
        reason: Why it is refused: a key of `ADVICE`, or empty.
        people: How many people its picture shows.
    """

    trait: ClassVar[str] = "periocular-aligned"
    reason: str = ""
    people: int = 1

    @property
    def fault(self) -> str:
        """Its `reason`."""
        return self.reason

    def require_usable(self) -> Self:
        """This sample, or `UnusablePhotograph` with its `reason`."""
        if self.reason:
            raise UnusablePhotograph(ADVICE[self.reason], reason=self.reason)
        return self


class AlignedBsif:
    """Reads the `AlignedPeriocular` texture of a picture, any way up. Its fingerprint covers the finder too."""

    def __init__(self, bsif: Bsif) -> None:
        self._bsif = bsif
        self.fingerprint = f"{bsif.fingerprint}+{finder_fingerprint()}"

    def __call__(self, photograph: Photograph) -> Periocular:
        """Read the nearest person in a `photograph`. A picture with no eye gives a refused sample."""
        pixels = np.ascontiguousarray(images.pixels_of(photograph))
        people = find_people(pixels)
        return replace(self.read(pixels, people[0]) if people else self._refused("no_eye"), people=len(people))

    def read(self, pixels: np.ndarray, person: Person) -> AlignedPeriocular:
        """Read the eyes of one `person` in RGB uint8 `pixels`. One that the frame cuts off is left out."""
        cuts = [(eye, _cut_of(eye, person)) for eye in person]
        skins = [_grey(pixels, eye, cut) for eye, cut in cuts if _share_in_frame(cut, pixels) >= _MIN_IN_FRAME]
        if not skins:
            return self._refused("too_close")
        measures = max(map(_measured, skins), key=lambda each: (bool(each.reason), each.shared_texture))
        is_too_small = measures.reason not in ("", "too_dark") and person[0].width < _SMALL_IRIS
        features = np.mean([self._histograms(skin) for skin in skins], axis=0)
        reason = "too_small" if is_too_small else measures.reason
        return AlignedPeriocular(features, self.fingerprint, quality=measures, reason=reason)

    def _histograms(self, skin: np.ndarray) -> np.ndarray:
        bands = self._bsif.codes(skin).reshape(-1, SIDE * SIDE // _BANDS)
        return np.concatenate([np.bincount(band, minlength=2**BITS) for band in bands], dtype=np.float32) / SIDE**2

    def _refused(self, reason: str) -> AlignedPeriocular:
        return AlignedPeriocular(np.zeros(0, np.float32), self.fingerprint, reason=reason)


def _measured(skin: np.ndarray) -> quality.TextureQuality:
    measures = replace(quality.measure(skin), eye=1.0)  # the finder is the better judge of that
    allowance = _BLUR_ALLOWANCE if measures.cause == "blurred" else 1
    return replace(
        measures, shared_texture=measures.shared_texture / allowance, convergence=measures.convergence / allowance
    )


def _cut_of(eye: Sighting, person: Person) -> Cut:
    between_pupils = abs(person[-1].centre - person[0].centre) or _IRISES_BETWEEN_PUPILS * eye.width
    along = between_pupils * turn(eye.tilt)
    rows = round(SIDE * CUT_SIZE.imag / CUT_SIZE.real)
    return Cut(eye.centre + along * CUT_CENTRE, along * CUT_SIZE.real / SIDE, (rows, SIDE))


def _share_in_frame(cut: Cut, pixels: np.ndarray) -> float:
    rows, columns = cut.size
    places = cut.to_picture(np.linspace(0, columns, 20) + 1j * np.linspace(0, rows, 20)[:, None])
    height, width = pixels.shape[:2]
    return float(np.mean((places.real >= 0) & (places.real <= width) & (places.imag >= 0) & (places.imag <= height)))


def _grey(pixels: np.ndarray, eye: Sighting, cut: Cut) -> np.ndarray:
    """A right eye is mirrored to look like a left one, so a mirrored selfie gives the same mean."""
    skin = images.grey_square(cut.of(pixels, cv2.BORDER_REFLECT), SIDE)
    return np.ascontiguousarray(skin[:, ::-1]) if eye.left_odds < 0 else skin
