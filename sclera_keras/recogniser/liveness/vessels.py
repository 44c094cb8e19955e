"""Whether the white of an eye turned with its iris, as one ball.

Each frame's sclera is laid on one map in several ways: as if it had turned, slid flat with the iris, or stayed with
the skin. The true way makes the frames agree. Evidence is in about the standard deviations of chance.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import cv2
import numpy as np

from sclera_keras.eye import WINDOW, WINDOW_IRIS, Description
from sclera_keras.io.cutting import Cut, turn
from sclera_keras.matching import sphere
from sclera_keras.recogniser.liveness.glances import Glance

_IRIS = 80  # pixels, of a `White` and of the map
_SIZE = (128, 240)
_MIDDLE = complex(_SIZE[1] - 1, _SIZE[0] - 1) / 2
_PLACES = (np.arange(_SIZE[1]) + 1j * np.arange(_SIZE[0])[:, None] - _MIDDLE) / _IRIS
_ON_SPHERE = sphere.on_sphere(_PLACES * WINDOW_IRIS).astype(np.float32)
_PAST_LIMBUS = np.abs(_PLACES) > 0.56  # the limbus's shading is alike in everyone
_SIDES = (np.s_[:, : _SIZE[1] // 2], np.s_[:, _SIZE[1] // 2 :])
_RADIUS = 1.25  # iris widths: the ball whose turn best fits a gaze
_MAX_SINE = 0.9
_RIM = np.ones((5, 5), np.uint8)  # of the sclera, which shows the lids' edges

# Each side of the iris may lie a few pixels off, since the iris is misplaced or the conjunctiva slides, at a price.
_SLACK = 5
_PRICES = 0.04 * np.square(np.mgrid[-_SLACK : _SLACK + 1, -_SLACK : _SLACK + 1]).sum(0)
_CELL = 6  # pixels that vary together
_NEARBY = (25, 25)  # pixels, over which one place's agreement is measured

MIN_EVIDENCE = 3.6
# Shares of each other way's evidence that turning must have. Lashes and glare stay with the skin of a living eye too.
_MIN_OF_SLID = 0.92
_MIN_OF_OVERSHOT = 1.05
_MIN_OF_STAYED = 0.7
_MIN_OF_USUAL = 0.35  # of the frames' median evidence. A frame with less shows another eye.
_CORRELATIONS = (0.05, 0.15)  # between which the vessels of one place go from dropped to kept


@dataclass(frozen=True, eq=False)
class White:
    """The sclera in one frame, around its iris, at the scale and tilt of the reference frame.

    Attributes:
        texture: float32: how much darker than its surroundings, in standard deviations. It is 0 off the sclera.
        in_window: Where it lies in the eye's pattern.
    """

    eye: Description
    texture: np.ndarray = field(repr=False)
    in_window: Cut

    @classmethod
    def of(cls, glance: Glance, eye: Description, across: complex) -> "White":
        """`across` spans one iris width of the reference from left to right, in this frame's pixels."""
        to_window = WINDOW_IRIS / (2 * eye.iris.radius) / turn(eye.cut.tilt if eye.cut else 0)
        in_window = Cut(complex(*WINDOW[::-1]) / 2, across / _IRIS * to_window, _SIZE)
        sclera = in_window.of((eye.pattern > 0).view(np.uint8))
        mask = (cv2.erode(sclera, _RIM) * _PAST_LIMBUS).astype(np.float32)
        weight = cv2.blur(mask, (7, 7)) + 1e-3

        def mean(plane: np.ndarray) -> np.ndarray:
            return cv2.blur(plane * mask, (7, 7)) / weight

        # The picture itself is used, since the pattern of a small eye loses faint vessels among lashes and freckles.
        levels = cv2.GaussianBlur(glance.levels(glance.cut(across / _IRIS, _SIZE)), (0, 0), 0.7)
        darkness = mean(levels) - levels
        darkness -= mean(darkness)
        return cls(eye, mask * np.clip(darkness / (1.25 * mean(np.abs(darkness)) + 0.2), -2.5, 2.5), in_window)


class _Agreement(NamedTuple):
    """How well one frame agrees with its partners, laid in one way."""

    evidence: float
    places: np.ndarray  # the column and row of its `White` at each pixel of the map
    own: np.ndarray
    others: np.ndarray  # their sum, at the best offset for each side

    def by_place(self) -> np.ndarray:
        """The correlation around each pixel of its `White`."""
        shared, own, others = (
            cv2.blur(first * second, _NEARBY)
            for first, second in ((self.own, self.others), (self.own, self.own), (self.others, self.others))
        )
        correlation = shared / np.sqrt(np.maximum(own * others, 0) + 1e-3)
        # The map has a pixel or more for each of the white's, so few gaps are left.
        columns, rows = np.rint(self.places[own > 1e-3]).astype(int).T
        by_place = np.zeros(_SIZE, np.float32)
        by_place[rows.clip(0, _SIZE[0] - 1), columns.clip(0, _SIZE[1] - 1)] = correlation[own > 1e-3]
        return cv2.morphologyEx(by_place, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))


class Turning:
    """What the `whites` of one eye did, at these `gazes`, which followed these `cues`."""

    def __init__(self, whites: Sequence[White], gazes: np.ndarray, cues: np.ndarray) -> None:
        self._whites = whites
        moves = gazes - gazes.mean()
        usual = np.mean([sphere.estimate_gaze(white.eye.pattern > 0) for white in whites])

        def agreements(share_turned: float, share_left: float = 0) -> list[_Agreement]:
            places = [_places(usual + share_turned * move / _RADIUS, -share_left * move) for move in moves]
            maps = [
                cv2.remap(white.texture, *cv2.split(at), cv2.INTER_LINEAR)
                for white, at in zip(whites, places, strict=True)
            ]
            return [
                _agreement(at, own, sum(maps[each] for each in np.flatnonzero(partners)))
                for at, own, partners in zip(places, maps, are_partners, strict=True)
            ]

        # Lids follow a gaze up or down, and lashes with them. Vessels that run across show only such a move.
        are_partners = cues.imag[:, None] != cues.imag
        self._turned, self._slid, self._overshot, self._stayed = (
            agreements(1),
            agreements(0),
            agreements(-1),
            agreements(0, 1),
        )
        self.evidence = np.array([each.evidence for each in self._turned])

    @property
    def totals(self) -> list[float]:
        return [
            float(np.mean([each.evidence for each in way]))
            for way in (self._turned, self._slid, self._overshot, self._stayed)
        ]

    @property
    def is_a_picture(self) -> bool:
        """Whether some other way fits clearly, and better than a ball's turn."""
        turned, slid, overshot, stayed = self.totals
        return max(_MIN_OF_SLID * slid, _MIN_OF_OVERSHOT * overshot, _MIN_OF_STAYED * stayed) > max(
            turned, MIN_EVIDENCE
        )

    @property
    def is_seen(self) -> bool:
        """Whether there is enough to see, to tell that it turned."""
        return bool(self.evidence.mean() >= MIN_EVIDENCE)

    @property
    def odd_frames(self) -> tuple[int, ...]:
        """Those that show other vessels than the rest."""
        return tuple(np.flatnonzero(self.evidence < _MIN_OF_USUAL * np.median(self.evidence)).tolist())

    def proven(self, frame: int) -> Description:
        """That frame's eye, with only the vessels that turned. Those of a picture laid over part of it are gone."""
        white = self._whites[frame]
        turned, slid, stayed = (way[frame].by_place() for way in (self._turned, self._slid, self._stayed))
        low, high = _CORRELATIONS
        kept = np.clip((turned - low) / (high - low), 0, 1) * (turned > np.maximum(slid, stayed) - high)
        kept = white.in_window.restore(cv2.blur(kept.astype(np.float32), (3, 3)), WINDOW)
        pattern = white.eye.pattern
        return white.eye._replace(pattern=cv2.max(cv2.multiply(pattern, kept, dtype=cv2.CV_8U), cv2.min(pattern, 1)))


def _places(gaze: complex, shift: complex) -> np.ndarray:
    """float32 (rows, columns, 2): where each pixel of the map lies in a `White` at this gaze, moved by `shift`."""
    view = sphere.view_matrix(gaze / max(1, abs(gaze) / _MAX_SINE))[:2] * _IRIS / WINDOW_IRIS
    offset = _MIDDLE + _IRIS * (shift - sphere.IRIS_CENTRE / WINDOW_IRIS)
    view[:, 3] += offset.real, offset.imag
    return cv2.transform(_ON_SPHERE, view)


def _agreement(places: np.ndarray, own: np.ndarray, others: np.ndarray) -> _Agreement:
    aligned = np.zeros_like(others)
    sums, variance = [], 100.0
    for side in _SIDES:
        left, top, width, height = cv2.boundingRect((own[side] != 0).view(np.uint8))
        if width:
            box = np.s_[top : top + height, left : left + width]
            around = np.pad(others[side], _SLACK)[top : top + height + 2 * _SLACK, left : left + width + 2 * _SLACK]
            sums.append((side, box, around, cv2.matchTemplate(around, own[side][box], cv2.TM_CCORR)))
            variance += _CELL * np.square(others[side][box][own[side][box] != 0]).sum()
    evidence = 0.0
    for side, box, around, products in sums:
        _, best, _, (x, y) = cv2.minMaxLoc(products / np.sqrt(variance) - _PRICES)
        evidence += best
        rows, columns = aligned[side][box].shape
        aligned[side][box] = around[y : y + rows, x : x + columns]
    return _Agreement(evidence, places, own, aligned)
