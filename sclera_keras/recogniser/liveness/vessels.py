"""Whether the white of an eye turned with its iris, as one ball.

Each frame's sclera is laid on one map in several ways: as if it had turned, slid flat with the iris, or stayed with
the skin or a lid. The true way makes the frames agree. Evidence is in about the standard deviations of chance.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from sclera_keras.eye import WINDOW, WINDOW_IRIS, Description
from sclera_keras.io.cutting import Cut
from sclera_keras.matching import sphere
from sclera_keras.recogniser.liveness.glances import Glance

_IRIS = 80  # pixels, of a `White` and of the map
_SIZE = (128, 240)
_MIDDLE = complex(_SIZE[1] - 1, _SIZE[0] - 1) / 2
_PLACES = (np.arange(_SIZE[1]) + 1j * np.arange(_SIZE[0])[:, None] - _MIDDLE) / _IRIS
_ON_SPHERE = sphere.on_sphere(_PLACES * WINDOW_IRIS).astype(np.float32)
_PAST_LIMBUS = (np.abs(_PLACES) > 0.54).astype(np.uint8)  # the limbus's shading is alike in everyone
_SIDES = (np.s_[:, 0 : _SIZE[1] // 2], np.s_[:, _SIZE[1] // 2 :])
_RADIUS = 1.25  # iris widths: the ball whose turn best fits a gaze
_MAX_SINE = 0.9
_AROUND = np.ones((3, 3), np.uint8)
_NOISE = 0.2  # grey levels, below which contrast is not raised
# How much of the iris's move is a turn of the ball, and how much the sclera is left behind, across and down. A flat
# slide lies midway between a turn and an overshoot, so those two fit it equally.
_WAYS = {"turned": (1, 0, 0), "overshot": (-1, 0, 0), "slid": (0, 0, 0), "stayed": (0, 1, 1), "on a lid": (0, 1, 0.5)}

# Each side of the iris may lie a few pixels off, since the iris is misplaced or the conjunctiva slides, at a price.
_SLACK = 5
_PRICES = 0.055 * np.square(np.mgrid[-_SLACK : _SLACK + 1, -_SLACK : _SLACK + 1]).sum(0)
_CELL = 6  # pixels that vary together
_NEARBY = (25, 25)  # pixels, over which one place's agreement is measured

_MIN_EVIDENCE = 2.9
# By how much each other way may outdo turning. Lashes and glare stay with the skin of a living eye too.
_MARGINS = {"slid": 1.0, "overshot": -0.2, "stayed": 6.5}
_MIN_OF_USUAL = 0.35  # of the frames' median evidence. A frame with less shows another eye.
# What is matched must have turned: each side of the iris as a whole, and then each place on it.
_MIN_SIDE_EVIDENCE = 2.7
_MIN_OF_SIDE = 0.5  # of that side's median evidence
_SIDE_MARGINS = {"slid": 0.7, "overshot": -0.3, "stayed": 1.5}
_MIN_CORRELATION = 0.12
_PLACE_MARGINS = {"slid": 0.1, "stayed": 0, "on a lid": 0}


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
    def of(cls, glance: Glance, span: complex) -> "White":
        """The `span` is one iris width of the reference from left to right, in this frame's pixels."""
        assert glance.eye
        in_window = glance.in_window(span / _IRIS, _SIZE)
        sclera = cv2.erode(cv2.min(in_window.of(glance.eye.pattern), _PAST_LIMBUS), _AROUND).astype(np.float32)
        inner = cv2.erode(sclera, _AROUND)
        core = cv2.erode(inner, _AROUND)

        def mean(plane: np.ndarray, mask: np.ndarray, side: int) -> np.ndarray:
            return cv2.blur(plane * mask, (side, side)) / (cv2.blur(mask, (side, side)) + 1e-3)

        # The picture itself is used, since the pattern of a small eye loses faint vessels among lashes and freckles.
        levels = cv2.GaussianBlur(glance.levels(glance.cut(span / _IRIS, _SIZE)), (0, 0), 0.7)
        darkness = mean(levels, sclera, 7) - levels
        # The edges are shaded alike in everyone, so each line of pixels along them is levelled by itself.
        darkness = sum(part * (darkness - mean(darkness, part, 9)) for part in (sclera - inner, inner - core, core))
        spread = 1.25 * mean(np.abs(darkness), sclera, 41) + _NOISE
        return cls(glance.eye, np.clip(darkness / spread, -1.5, 3.5), in_window)  # a glint is no vessel


class _Agreement(NamedTuple):
    """How well one frame agrees with its partners, laid in one way."""

    evidence: float
    by_side: np.ndarray  # that of each side of the iris alone
    places: Sequence[np.ndarray]  # the column and row of its `White` at each pixel of the map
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
        columns, rows = (np.rint(each[own > 1e-3]).astype(int) for each in self.places)
        by_place = np.zeros(_SIZE, np.float32)
        by_place[rows.clip(0, _SIZE[0] - 1), columns.clip(0, _SIZE[1] - 1)] = correlation[own > 1e-3]
        return cv2.morphologyEx(by_place, cv2.MORPH_CLOSE, _AROUND)


class Turning:
    """What the `whites` of one eye did, at these `gazes`, which followed these `cues`.

    Attributes:
        evidence: For each frame, that its sclera is the others', turned.
    """

    def __init__(self, whites: Sequence[White], gazes: np.ndarray, cues: np.ndarray) -> None:
        self._whites = whites
        moves = gazes - gazes.mean()
        usual = sum(sphere.estimate_gaze(white.eye.pattern > 0) for white in whites) / len(whites)
        # Frames at one height are not compared: lashes agree in them, and so do vessels that run across.
        are_partners = cues.imag[:, None] != cues.imag
        unturned = _places(usual)
        self._ways = {}
        for way, (turned, across, down) in _WAYS.items():
            places = [
                _places(usual + turned * move / _RADIUS)
                if turned
                else _moved(unturned, -across * move.real, -down * move.imag)
                for move in moves
            ]
            maps = np.stack(
                [cv2.remap(white.texture, x, y, cv2.INTER_LINEAR) for white, (x, y) in zip(whites, places, strict=True)]
            )
            self._ways[way] = list(map(_agreement, places, maps, (maps[each].sum(0) for each in are_partners)))
        self.evidence = np.array([each.evidence for each in self._ways["turned"]])

    @property
    def is_a_picture(self) -> bool:
        """Whether some other way is seen, and fits better than a ball's turn."""
        means = {way: np.mean([each.evidence for each in frames]) for way, frames in self._ways.items()}
        return any(means[way] > max(means["turned"] + margin, _MIN_EVIDENCE) for way, margin in _MARGINS.items())

    @property
    def is_seen(self) -> bool:
        """Whether there is enough to see, to tell that it turned."""
        return bool(self.evidence.mean() >= _MIN_EVIDENCE)

    @property
    def odd_frames(self) -> tuple[int, ...]:
        """Those that show other vessels than the rest."""
        return tuple(np.flatnonzero(self.evidence < _MIN_OF_USUAL * np.median(self.evidence)).tolist())

    @cached_property
    def worth(self) -> np.ndarray:
        """(frames, 2): the evidence that each side of the iris turned, or 0 where it is not shown to have."""
        sides = {way: np.array([each.by_side for each in frames]) for way, frames in self._ways.items()}
        turned = sides["turned"]
        is_ball = np.all([(sides[way] - turned).mean(0) < margin for way, margin in _SIDE_MARGINS.items()], 0)
        is_tied = turned > np.maximum(_MIN_SIDE_EVIDENCE, _MIN_OF_SIDE * np.median(turned, 0))
        return turned * (is_ball & is_tied)

    def proven(self, frame: int) -> Description:
        """That frame's eye, with only the vessels that turned. Those of a picture laid over part of it are gone."""
        white = self._whites[frame]
        rivals = [self._ways[way][frame].by_place() - margin for way, margin in _PLACE_MARGINS.items()]
        kept = self._ways["turned"][frame].by_place() > np.max(rivals, 0).clip(_MIN_CORRELATION)
        for side, worth in zip(_SIDES, self.worth[frame], strict=True):
            kept[side] &= worth > 0
        # Whole vessels are kept or dropped, since a faint one matches as well as a strong one.
        smooth = cv2.medianBlur(kept * np.uint8(255), 7)
        pattern = white.eye.pattern
        is_kept = white.in_window.restore(smooth, WINDOW) > 127
        return white.eye._replace(pattern=np.where(is_kept, pattern, np.minimum(pattern, 1)))


def _places(gaze: complex) -> Sequence[np.ndarray]:
    """The column and the row where each pixel of the map lies in a `White` at this gaze."""
    view = sphere.view_matrix(gaze / max(1, abs(gaze) / _MAX_SINE))[:2] * _IRIS / WINDOW_IRIS
    offset = _MIDDLE - _IRIS * sphere.IRIS_CENTRE / WINDOW_IRIS
    view[:, 3] += offset.real, offset.imag
    return cv2.split(cv2.transform(_ON_SPHERE, view))


def _moved(places: Sequence[np.ndarray], x: float, y: float) -> Sequence[np.ndarray]:
    columns, rows = places
    return columns + np.float32(_IRIS * x), rows + np.float32(_IRIS * y)


def _agreement(places: Sequence[np.ndarray], own: np.ndarray, others: np.ndarray) -> _Agreement:
    around = cv2.copyMakeBorder(others, _SLACK, _SLACK, _SLACK, _SLACK, cv2.BORDER_CONSTANT)
    aligned = np.zeros_like(others)
    by_side, spreads = np.zeros(2), np.ones(2)
    for number, side in enumerate(_SIDES):
        is_sclera = own[side] != 0
        left, top, width, height = cv2.boundingRect(is_sclera.view(np.uint8))
        if not width:
            continue
        left += side[1].start
        box = np.s_[top : top + height, left : left + width]
        searched = around[top : top + height + 2 * _SLACK, left : left + width + 2 * _SLACK]
        spreads[number] = np.sqrt(_CELL * cv2.norm(others[side], cv2.NORM_L2SQR, is_sclera.view(np.uint8)) + 50)
        scores = cv2.matchTemplate(searched, own[box], cv2.TM_CCORR) / spreads[number]
        _, by_side[number], _, (x, y) = cv2.minMaxLoc(scores - _PRICES)
        aligned[box] = searched[y : y + height, x : x + width]
    return _Agreement(float(by_side @ spreads / np.hypot(*spreads)), by_side, places, own, aligned)
