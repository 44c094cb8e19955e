"""Whether the iris slid across under the lids. A picture that is bent, or moved before a still face, takes them along.

Only moves across count, since living lids follow a gaze up or down.
"""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import cv2
import numpy as np

from sclera_keras.recogniser.liveness.glances import Glance
from sclera_keras.recogniser.liveness.paths import step_of

_IRIS = 64  # pixels
_SIZE = (128, 224)
_MIDDLE = complex(_SIZE[1] - 1, _SIZE[0] - 1) / 2
_PLACES = (np.arange(_SIZE[1]) + 1j * np.arange(_SIZE[0])[:, None] - _MIDDLE) / _IRIS
_OFF_IRIS = np.abs(_PLACES) > 0.56
_USUAL_OPENING: np.ndarray = (np.hypot(_PLACES.real / 1.1, _PLACES.imag / 0.42) < 1).astype(np.uint8)
_RIM = np.ones((33, 1), np.uint8)  # a quarter of an iris width above the opening, and below
_RISE = 6  # pixels by which a lid may rise or fall of itself
_PAIRS = 4
_CELL = 6  # pixels that vary together

_SHARES = np.linspace(-0.1, 1.1, 25)  # of the iris's move, that the lids may have made
_LIVING = _SHARES <= 0.3
_OPENING_SHARES = (0.25, 0.5)  # an opening that makes more of the move needs surer lids, and past the last it fails
_MIN_EVIDENCE = 3.4  # in about the standard deviations of chance
_MARGIN = 0.7


class _Lids(NamedTuple):
    """One frame's, around its iris."""

    edges: np.ndarray  # float32: the upright ones, of lashes and creases, in standard deviations
    middle: float  # of the opening, in iris widths to the right of the iris. NaN where no sclera was read.


def stayed(glances: Sequence[Glance], spans: Sequence[complex], gazes: np.ndarray, cues: np.ndarray) -> bool:
    """Each of the `spans` is one iris width of the reference from left to right, in its own frame's pixels.

    Where vessels are read, the lids must be seen to stay. The skin's traits take eyes that are too small to show
    lashes, so they fail only if the lids are seen to go along.
    """
    lids = [_lids_of(glance, span) for glance, span in zip(glances, spans, strict=True)]
    middles = gazes.real + [each.middle for each in lids]
    pairs = product(np.flatnonzero(cues.real < 0), np.flatnonzero(cues.real > 0))
    level = sorted(pairs, key=lambda pair: abs(cues[pair[0]] - cues[pair[1]]))[:_PAIRS]
    evidence = np.mean([_evidence(lids[a].edges, lids[b].edges, gazes[b] - gazes[a]) for a, b in level], 0)
    staying, going = evidence[_LIVING].max(), evidence[~_LIVING].max()
    if glances[0].eye is None:
        return bool(going < max(staying, _MIN_EVIDENCE) + _MARGIN)
    share = step_of(cues.real, middles) / step_of(cues.real, gazes.real)
    needed = np.interp(share, _OPENING_SHARES, (_MIN_EVIDENCE, 2 * _MIN_EVIDENCE), right=np.inf)
    return bool(staying > max(going + _MARGIN, needed))


def _lids_of(glance: Glance, span: complex) -> _Lids:
    opening, middle = _USUAL_OPENING, np.nan
    if glance.eye:
        outline = cv2.convexHull(cv2.findNonZero(glance.in_window(span / _IRIS, _SIZE).of(glance.eye.pattern)))
        opening = cv2.fillConvexPoly(np.zeros(_SIZE, np.uint8), outline, (1,))
        moments = cv2.moments(outline)
        middle = (moments["m10"] / moments["m00"] - _MIDDLE.real) / _IRIS
    levels = cv2.GaussianBlur(glance.levels(glance.cut(span / _IRIS, _SIZE)), (0, 0), 0.7)
    edges = cv2.blur(levels, (7, 1)) - levels
    edges -= cv2.blur(edges, (7, 1))
    edges /= 1.25 * cv2.blur(np.abs(edges), (7, 7)) + 0.5
    return _Lids(edges * ((cv2.dilate(opening, _RIM) > opening) & _OFF_IRIS), middle)


def _evidence(first: np.ndarray, second: np.ndarray, move: complex) -> np.ndarray:
    """For each of the `_SHARES`, how well two frames' lids agree, after the iris made this `move`."""
    reach = int(1.1 * abs(move.real) * _IRIS) + 1
    offsets = reach + (_SHARES - 1) * move.real * _IRIS
    up, down = (_RISE + round(max(way * move.imag, 0) * _IRIS) for way in (1, -1))  # a lid may lag by all of the move
    around = np.pad(second, ((up, down), (reach, reach)))
    sums = np.zeros(len(_SHARES))
    for top in (0, _SIZE[0] // 2):
        lid = first[top : top + _SIZE[0] // 2]
        x, y, width, height = cv2.boundingRect((lid != 0).view(np.uint8))
        if width:
            searched = around[top + y : top + y + height + up + down, x : x + width + 2 * reach]
            by_offset = cv2.matchTemplate(searched, lid[y : y + height, x : x + width], cv2.TM_CCORR).max(0)
            sums += np.interp(offsets, np.arange(len(by_offset)), cv2.dilate(by_offset, np.ones(3, np.uint8)).ravel())
    power = np.square(second).sum() / max(np.count_nonzero(second), 1)
    return sums / np.sqrt(_CELL * np.square(first).sum() * power + 1)
