"""An attempt: all the pictures that one person offers at once, and what was read in them."""

import math
import os
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from sclera_keras.datasets import find_photographs
from sclera_keras.errors import InputError
from sclera_keras.io import video
from sclera_keras.io.images import Photograph, name_of, rereadable
from sclera_keras.io.sources import could_be_path
from sclera_keras.pipeline.finder.frames import open_source
from sclera_keras.recogniser.gallery.challenges import Challenge
from sclera_keras.recogniser.gallery.scorer import Scorer
from sclera_keras.traits import Probe, Sample
from sclera_keras.traits.samples import eye_in, near_limit
from sclera_keras.traits.sampling import Frame, Reading

MAX_IN_ATTEMPT = 16  # photographs and videos

Purpose = Literal["enroll", "verify", "identify", "check"]


@dataclass(frozen=True)
class Attempt:
    """What a check sees.

    Attributes:
        purpose: The `Recogniser`'s method that was called.
        readings: One for each photograph or video.
        scorer: The gallery's trait and threshold. It holds no template.
        challenge: The one that it answers, if any. It then has one reading for each target, in order.
    """

    purpose: Purpose
    readings: Sequence[Reading[Any]]
    scorer: Scorer
    challenge: Challenge | None = None

    @property
    def frames(self) -> list[Frame[Any]]:
        """Every picture that was read, with its samples."""
        return [frame for reading in self.readings for frame in reading.frames]

    @property
    def samples(self) -> list[Sample]:
        """The usable samples."""
        return [sample for reading in self.readings for sample in reading.samples]

    @property
    def iris_width(self) -> float:
        """The median over the frames in which an eye was read, usable or not. NaN if there is none."""
        eyes = [eye for frame in self.frames if (eye := eye_in(frame.samples[0])) and eye.was_found]
        return statistics.median([eye.quality.iris_width for eye in eyes if eye.quality.iris_width > 0] or [math.nan])

    @cached_property
    def probes(self) -> list[Probe]:
        """The usable samples, ready to be compared."""
        return self.scorer.probes(self.samples)


def samples_to_store(reading: Reading[Any]) -> Sequence[Sample]:
    """A video's poor frames are left out where it has a sound one, since they may not match their own eye."""
    sound = [sample for sample in reading.samples if not near_limit(sample)]
    return sound if sound and len(reading.frames) > 1 else reading.samples


def open_attempt(photographs: Sequence[Photograph]) -> list[Photograph]:
    """Open each file once and check its header, so that a bad one is refused before any other work."""
    given = without_folders(photographs)
    if len(given) > MAX_IN_ATTEMPT:
        raise InputError(f"{len(given)} photographs are over the limit of {MAX_IN_ATTEMPT} in one attempt")
    return [open_source(photograph) for photograph in given]


def open_frames(frames: Sequence[Photograph]) -> list[Photograph]:
    """As `open_attempt`, for a challenge's answer, whose frames keep their order and number."""
    if len(frames) > MAX_IN_ATTEMPT:
        raise InputError(f"{len(frames)} frames are over the limit of {MAX_IN_ATTEMPT} in one attempt")
    opened: list[Photograph] = [open_source(frame) for frame in frames]
    for frame in opened:
        if video.is_video(rereadable(frame)):
            raise InputError(f"{name_of(frame)}: a challenge takes one still picture for each target, not a video")
    return opened


def without_folders(photographs: Sequence[Photograph]) -> list[Photograph]:
    """The files that the paths name or hold, once each, and then all that is no path."""
    if not photographs:
        raise InputError("give at least one photograph")
    paths: list[str | os.PathLike[str]] = []
    others: list[Photograph] = []
    for photograph in photographs:
        if isinstance(photograph, str | os.PathLike) and could_be_path(photograph):
            paths.append(photograph)
        else:
            others.append(rereadable(photograph))
    files = [found.path for found in find_photographs(paths, videos=True)] if paths else []
    return [*files, *others]
