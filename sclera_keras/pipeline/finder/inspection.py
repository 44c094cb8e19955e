"""Judging a proposal, and measuring it if it is an eye."""

import math

import numpy as np

from sclera_keras.io.cutting import degrees_of, turn
from sclera_keras.pipeline.finder.networks import run_network
from sclera_keras.pipeline.finder.outputs import CROP_IRIS, CROP_SIDE, INSPECTION_OUTPUTS
from sclera_keras.pipeline.finder.sighting import Sighting

_CROP = (CROP_SIDE, CROP_SIDE)
_MAX_ROUGH_LOOKS = 3
_MIN_ROUGH_ODDS = -3.0  # a rough crop may hide an eye, so only clear failures end there
_SETTLED = 0.25  # a smaller correction ends the rough looks: in iris widths, shares of the size, or radians
_MAX_CORRECTION = 1.0  # of the place in iris widths, and of the size in logarithms
# An eye is called upside down only when the inspector is this sure, of at most 1. Most pictures are upright.
_SURELY_UPSIDE_DOWN = 0.5
_MIRRORED = np.array([1, -1, 1, 1, 1, -1, 1, -1, -1])  # what a mirror does to each of `INSPECTION_OUTPUTS`


def inspect(image: np.ndarray, proposal: Sighting) -> Sighting | None:
    """Measure a proposal repeatedly until it is centred and upright. It gives None for what is clearly no eye.

    The last measurement is the mean of the crop and its mirror image.
    """
    eye = proposal
    for _ in range(_MAX_ROUGH_LOOKS):
        before = eye
        eye = _corrected(before, run_network("inspector", before.level_cut(CROP_IRIS, _CROP).of(image)))
        if eye.odds < _MIN_ROUGH_ODDS:
            return None
        if _is_settled(before, eye):
            break
    crop = eye.level_cut(CROP_IRIS, _CROP).of(image)
    return _corrected(eye, (run_network("inspector", crop) + _MIRRORED * run_network("inspector", crop[:, ::-1])) / 2)


def _is_settled(before: Sighting, after: Sighting) -> bool:
    change = after.width * turn(after.tilt) / (before.width * turn(before.tilt)) - 1
    return max(abs(change), abs(after.centre - before.centre) / after.width) < _SETTLED


def _corrected(rough: Sighting, outputs: np.ndarray) -> Sighting:
    """Apply the inspector's `outputs` for a crop that was cut around the `rough` sighting."""
    named = dict(zip(INSPECTION_OUTPUTS, outputs.tolist(), strict=True))
    x, y, size = (min(max(named[name], -_MAX_CORRECTION), _MAX_CORRECTION) for name in ("x", "y", "size"))
    frame = turn(rough.tilt)
    direction = frame * complex(named["tilt_cos"], named["tilt_sin"])
    axis = turn(degrees_of(frame**2 * complex(named["axis_cos"], named["axis_sin"])) / 2)  # within 90° of upright
    agreement = (direction / axis).real
    is_turned_over = agreement < -_SURELY_UPSIDE_DOWN * axis.real
    # Taken the other way up, a left eye is a right one.
    is_upright = named["tilt_cos"] > _SURELY_UPSIDE_DOWN and is_turned_over == (agreement < 0)
    return Sighting(
        centre=rough.centre + rough.width * frame * complex(x, y),
        width=rough.width * math.exp(size),
        tilt=degrees_of(-axis if is_turned_over else axis),
        odds=named["eye"],
        left_odds=named["left"] if is_upright else 0.0,
    )
