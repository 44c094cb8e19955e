"""Whether one eye followed a path."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from sclera_keras.errors import NotLive, UnusablePhotograph
from sclera_keras.eye import ADVICE, Description
from sclera_keras.io.cutting import turn
from sclera_keras.protection.bsif import Periocular
from sclera_keras.recogniser.gallery.challenges import Target
from sclera_keras.recogniser.liveness import lids, paths
from sclera_keras.recogniser.liveness.glances import Glance
from sclera_keras.recogniser.liveness.skin import Alignment, Patch, align
from sclera_keras.recogniser.liveness.vessels import Turning, White
from sclera_keras.traits import Sample
from sclera_keras.traits.fused import Both

FOLLOW = "the eye did not follow the dot: keep your head still, and look at the dot with your eyes alone"
_LOOK_AGAIN = "a look was missed: keep your eyes wide open, and look at the dot again"
_NO_SKIN = "the skin around the eye could not be followed: keep your head still, and look at the dot"
_TOO_CLOSE = "the skin around the eye is cut off: move back, until the brow and the cheek are in the picture"
_WIDTH_ERROR = 1.1  # frames whose irises differ by less are taken to be at one distance
_REFERENCES = 2  # are tried, since the first may be the odd one


class Proof(NamedTuple):
    """One frame of an eye that followed.

    Attributes:
        worth: Ranks the frames of that eye. At 0, nothing of this one may be used.
        sample: Gives what may be matched or enrolled of it.
    """

    glance: Glance
    worth: float
    sample: Callable[[], Sample]


def followed(targets: Sequence[Target], track: Sequence[Glance | None], pair: int) -> list[Proof]:
    """One proof for each target. The `track` must lack no more than `MAX_RETAKES` glances.

    Its samples get this `pair`, so that an enrolment knows them for one person's, even where they share few vessels.

    Raises:
        NotLive: It did not follow; or with `retake`, all but those frames did.
        UnusablePhotograph: Too little shows of its skin or its sclera to tell.
    """
    spans, alignments = on_one_skin(track)
    gazes = np.array([each.gaze if each else np.nan for each in alignments], complex)
    cues = paths.cues_of(targets)
    strays = paths.strays(targets, gazes)
    if strays is None:
        raise NotLive(FOLLOW)
    _look_again(strays)

    glances = [glance for glance in track if glance]
    spans = [span / alignment.zoom for span, alignment in zip(spans, alignments, strict=True) if alignment]
    if not lids.stayed(glances, spans, gazes, cues):
        raise NotLive(FOLLOW)
    if glances[0].eye is None:
        return [Proof(glance, 1, partial(_paired, glance.sample, pair)) for glance in glances]

    turning = Turning(list(map(White.of, glances, spans)), gazes, cues)
    if turning.is_a_picture or len(turning.odd_frames) > paths.MAX_RETAKES:
        raise NotLive(FOLLOW)
    if not (turning.is_seen and turning.worth.any()):
        raise UnusablePhotograph(ADVICE["no_vessels"], reason="no_vessels")
    _look_again(turning.odd_frames)

    def sample(frame: int) -> Sample:
        return _with_eye(glances[frame].sample, turning.proven(frame)._replace(pair=pair))

    return [Proof(glance, turning.worth[frame].sum(), partial(sample, frame)) for frame, glance in enumerate(glances)]


def on_one_skin(track: Sequence[Glance | None]) -> tuple[list[complex], list[Alignment | None]]:
    """For each frame, the `span` of its `Patch`, and how its skin lies on that of a reference frame."""
    glances = [glance for glance in track if glance]
    usual = float(np.median([glance.sighting.width for glance in glances]))
    # The dot moves along the camera's axes, however the head leans. Only a camera on its side is turned upright.
    upright = turn(90 * round(float(np.angle(sum(turn(each.sighting.tilt) for each in glances), deg=True)) / 90))
    widths = [glance.sighting.width if glance else usual for glance in track]
    spans = [upright * float(np.clip(usual, width / _WIDTH_ERROR, width * _WIDTH_ERROR)) for width in widths]
    patches = [Patch.of(glance, span) if glance else None for glance, span in zip(track, spans, strict=True)]
    references = [patch for patch in patches if patch and patch.has_skin]
    if len(track) - len(references) > paths.MAX_RETAKES:
        raise UnusablePhotograph(_TOO_CLOSE, reason="too_close")
    for reference in references[:_REFERENCES]:
        alignments = [align(reference, patch) if patch else None for patch in patches]
        if sum(each is None for each in alignments) <= paths.MAX_RETAKES:
            return spans, alignments
    raise NotLive(_NO_SKIN)


def _look_again(frames: Sequence[int]) -> None:
    if frames:
        raise NotLive(_LOOK_AGAIN, reason="look_again", retake=frames)


def _paired(skin: Sample, pair: int) -> Sample:
    assert isinstance(skin, Periocular)
    return replace(skin, pair=pair)


def _with_eye(sample: Sample, eye: Description) -> Sample:
    return sample._replace(eye=eye) if isinstance(sample, Both) else eye
