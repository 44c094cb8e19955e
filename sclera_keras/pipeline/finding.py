"""Reading any picture: the finder locates each eye, which is cut out, turned upright and read as a close-up."""

import secrets
from abc import abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache

import cv2
import numpy as np

from sclera_keras.eye import MAX_UPRIGHT_TILT, Description, Eye, Iris, probabilities_of
from sclera_keras.io.cutting import Cut, turn
from sclera_keras.io.images import Photograph, Rereadable
from sclera_keras.pipeline.finder import Person, Sighting
from sclera_keras.pipeline.finder.frames import stills_of
from sclera_keras.pipeline.limits import Limits
from sclera_keras.pipeline.reader import EyeReader
from sclera_keras.pipeline.views import View

_SURROUNDINGS = 2.3 + 1.7j  # how far a cut reaches from the iris's centre, across and down, in iris widths
# A quarter turn needs no resampling, so it is preferred if it leaves at most this tilt. Two eyes give a surer tilt.
_TOLERATED_TILT = {1: MAX_UPRIGHT_TILT, 2: 10.0}  # degrees, by the number of eyes
_STRIP = 1.25  # iris widths. The finder can take the edges of a narrower picture for lids, and so see a false tilt.
_MAX_DISAGREEMENT = 0.5  # between two fits of one iris: in its widths, and in the logarithm of their ratio


class FindingReader(EyeReader):
    """An `EyeReader` for any picture. A subclass only has to read upright close-ups.

    An upright close-up is read whole, as if there were no finder. So is a picture in which no eye is found.
    """

    @property
    def limits(self) -> Limits:
        """The preset's quality limits, or the default ones if the preset is on a server."""
        return Limits()

    @abstractmethod
    def read_close_up(self, pixels: np.ndarray, pictures: bool, file: Rereadable | None = None) -> Description:
        """Read RGB uint8 `pixels` as one upright close-up. With `pictures`, return a whole `Eye`.

        `file` is what the pixels were decoded from, if they are all of it.
        """

    def view_of(self, photograph: Rereadable) -> View:
        """Decode a `photograph` and find its people: by default, at its own size."""
        return View.whole(photograph)

    def read_eyes(
        self, photograph: Photograph, pictures: bool = False, nearest_only: bool = False
    ) -> list[Description]:
        by_still = (self._read_still(still, pictures, nearest_only) for still in stills_of(photograph))
        return max(by_still, key=lambda eyes: eyes[0].evidence)

    def _read_still(self, still: Rereadable, pictures: bool, nearest_only: bool) -> list[Description]:
        view = self.view_of(still)
        whole = cache(lambda: _to_photograph_coordinates(self.read_close_up(view.pixels, pictures, still), view))
        if not view.people:
            return [_speck_as_no_eye(whole())._replace(people=int(whole().quality.usable))]

        eyes: list[Description] = []
        for number, person in enumerate(view.people[:1] if nearest_only else view.people):
            if len(view.people) == len(person) == 1:
                own = [self._read_lone_eye(view, person, pictures, whole)]
            else:
                own = [self._read_cut(view, sighting, person, pictures) for sighting in person]
            own.sort(key=_rank, reverse=True)
            pair = secrets.randbits(62) + 1 if len(own) == 2 else 0
            eyes += [eye._replace(person=number, people=len(view.people), pair=pair) for eye in own]
        return eyes

    def _read_lone_eye(
        self, view: View, person: Person, pictures: bool, whole: Callable[[], Description]
    ) -> Description:
        """The finder can be wrong about a close-up, so for a single eye the whole picture is tried too."""
        (sighting,) = person
        is_close_up = sighting.width >= self.limits.min_iris_share * max(view.pixels.shape[:2])
        if is_close_up and abs(sighting.tilt) <= MAX_UPRIGHT_TILT:
            is_same_eye = _is_same_iris(whole().iris, sighting.enlarged(view.reduction))
            if whole().quality.usable or (is_same_eye and whole().quality.reason != "too_far"):
                return whole()._replace(side=sighting.side, tilt=sighting.tilt) if is_same_eye else whole()
        eye = self._read_cut(view, sighting, person, pictures)
        if not eye.quality.usable:
            return whole() if whole().quality.usable else eye
        is_strip = min(view.pixels.shape[:2]) < _STRIP * sighting.width
        is_surer_upright = is_strip and whole().quality.usable and whole().quality.certainty > eye.quality.certainty
        return whole() if is_surer_upright else eye

    def _read_cut(self, view: View, sighting: Sighting, person: Person, pictures: bool) -> Description:
        others = [eye for each in view.people for eye in each if eye is not sighting]
        cut = cut_around(sighting, (view.pixels.shape[0], view.pixels.shape[1]), _TOLERATED_TILT[len(person)], others)
        eye = _to_photograph_coordinates(self.read_close_up(cut.of(view.pixels), pictures), view, cut)
        eye = eye._replace(side=sighting.side, tilt=sighting.tilt)

        sighting = sighting.enlarged(view.reduction)
        is_same_eye = _is_same_iris(eye.iris, sighting)
        if sighting.width < self.limits.min_iris_width and not (is_same_eye and eye.quality.usable):
            # The finder measures a small iris better, and coming closer also mends most other faults.
            quality = replace(eye.quality, iris_width=sighting.width, reason="too_small")
            return eye._replace(iris=sighting.iris, quality=quality)
        if not is_same_eye:
            quality = replace(eye.quality, reason=eye.quality.reason or "no_eye")
            return eye._replace(iris=sighting.iris, quality=quality)
        return eye


def cut_around(
    sighting: Sighting, size: tuple[int, int], tolerated_tilt: float = 0, others: Iterable[Sighting] = ()
) -> Cut:
    """Choose the upright close-up of an eye, within a picture of this `size` (rows, columns) and at its scale.

    If quarter turns leave at most `tolerated_tilt` degrees, the cut is turned no further. It stops halfway to `others`.
    """
    quarter_turns = round(sighting.tilt / 90)
    is_square_on = abs(sighting.tilt - 90 * quarter_turns) <= tolerated_tilt
    step = 1j**quarter_turns if is_square_on else turn(sighting.tilt)
    # From here on, coordinates are in the turned picture.
    corners = np.array([0, size[1], 1j * size[0], complex(size[1], size[0])]) / step
    centre = sighting.centre / step
    low = centre - sighting.width * _SURROUNDINGS
    high = centre + sighting.width * _SURROUNDINGS
    for other in others:
        halfway = (other.centre / step + centre) / 2
        way = halfway - centre
        if abs(way.real) > abs(way.imag):
            low = complex(max(low.real, halfway.real), low.imag) if way.real < 0 else low
            high = complex(min(high.real, halfway.real), high.imag) if way.real > 0 else high
        else:
            low = complex(low.real, max(low.imag, halfway.imag)) if way.imag < 0 else low
            high = complex(high.real, min(high.imag, halfway.imag)) if way.imag > 0 else high
    left = round(max(low.real, corners.real.min()))
    top = round(max(low.imag, corners.imag.min()))
    columns = max(round(min(high.real, corners.real.max())) - left, 1)
    rows = max(round(min(high.imag, corners.imag.max())) - top, 1)
    return Cut(step * complex(left + columns / 2, top + rows / 2), step, (rows, columns))


def level_eye(pixels: np.ndarray, eye: Description) -> np.ndarray:
    """Cut an `eye` out of its photograph's `pixels`, and turn it level. It is black beyond the photograph's edges."""
    sighting = Sighting(complex(eye.iris.x, eye.iris.y), 2 * eye.iris.radius, eye.tilt)
    return cut_around(sighting, (pixels.shape[0], pixels.shape[1])).of(pixels)


def _to_photograph_coordinates(eye: Description, view: View, cut: Cut | None = None) -> Description:
    """Move an `eye` that was read from a `cut` of the view, or from all of it, to the photograph's pixels."""
    if cut is None and view.reduction == 1:
        return eye._replace(size=view.size)
    rows, columns = view.pixels.shape[:2]
    read = cut or Cut(complex(columns, rows) / 2, 1, (rows, columns))
    read = Cut(read.centre * view.reduction, read.step * view.reduction, read.size)
    centre = read.to_picture(complex(eye.iris.x, eye.iris.y))
    iris = Iris(centre.real, centre.imag, eye.iris.radius * view.reduction)
    quality = replace(eye.quality, iris_width=2 * iris.radius)
    eye = eye._replace(iris=iris, quality=quality, size=view.size, cut=cut and read)
    if not isinstance(eye, Eye):
        return eye
    sclera = read.restore(eye.sclera * np.uint8(255), view.size) > 127
    levels = read.restore(cv2.convertScaleAbs(eye.vessels, alpha=255), view.size)
    levels *= sclera
    return eye._replace(sclera=sclera, vessels=probabilities_of(levels))


def _speck_as_no_eye(eye: Description) -> Description:
    """If the finder saw no eye, a tiny one that the sclera network reports is a false alarm."""
    is_speck = eye.quality.reason in ("too_small", "too_far")
    return eye._replace(quality=replace(eye.quality, reason="no_eye")) if is_speck else eye


def _is_same_iris(iris: Iris, sighting: Sighting) -> bool:
    is_near = abs(complex(iris.x, iris.y) - sighting.centre) < _MAX_DISAGREEMENT * sighting.width
    return is_near and iris.radius > 0 and abs(np.log(2 * iris.radius / sighting.width)) < _MAX_DISAGREEMENT


def _rank(eye: Description) -> tuple[bool, float]:
    """Usable eyes rank highest, and then those that show the most vessels."""
    return eye.quality.usable, eye.quality.vessel_content
