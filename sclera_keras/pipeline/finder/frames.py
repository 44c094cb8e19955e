"""Picking the few frames of a video that are worth reading: sharp, with an open eye, and unlike each other."""

import os
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

import cv2
import numpy as np

from sclera_keras.errors import UnreadablePhotograph
from sclera_keras.io import images, video
from sclera_keras.io.cutting import reduce
from sclera_keras.io.decoding import checked_image
from sclera_keras.io.images import Photograph, Rereadable
from sclera_keras.io.sources import in_memory
from sclera_keras.pipeline.finder.finder import find_people

FRAMES_READ = 5  # the sharpest with an eye
FRAMES_USED = 3  # of those, the ones that hold the most evidence

# The video is divided into this many parts, and the sharpest frame of each is searched for eyes.
_STRETCHES = 12
_OVERVIEW_SIDE = 400
_EYE_IRIS = 128  # pixels, at which an eye's sharpness is measured
_EYE_SIZE = (128, 256)
_NOISE_SIGMA = 1.0  # pixels
_MIN_SHARPNESS = 0.6  # of the best frame's. A worse one would only raise the threshold.
_MIN_DIFFERENCE = 1.0  # grey levels on average, between the overviews of two frames


class VideoFrame(NamedTuple):
    """One frame of a video: its `number` from 0, and its RGB uint8 `pixels`."""

    number: int
    pixels: np.ndarray


class _Candidate(NamedTuple):
    sharpness: float
    number: int
    pixels: np.ndarray
    overview: np.ndarray


def open_source(source: Photograph) -> Rereadable:
    """As `check_source`, but keep what was read, so that an image file is not opened or parsed again.

    The result is a photograph of the same `name_of`. It holds a file of up to 24 MB in memory, so a large batch should
    keep its paths.
    """
    source = _held(source)
    if video.is_video(source):
        video.check_video(source)
        return source
    return _checked_still(source)


def check_source(source: Photograph) -> None:
    """Raise `UnreadablePhotograph` if `source` is missing, past a limit, or no photograph or video, by its header."""
    source = images.rereadable(source)
    if video.is_video(source):
        video.check_video(source)
    else:
        images.check_header(source)


def megapixels_held(source: Photograph) -> float:
    """The megapixels that reading a photograph or a video holds at once, by its header. 0 if it is unreadable."""
    try:
        source = images.rereadable(source)
        if video.is_video(source):
            return _STRETCHES * video.check_video(source).megapixels
        return images.megapixels_of(source)
    except UnreadablePhotograph:
        return 0


def stills_of(source: Photograph, most: int = FRAMES_READ) -> list[Rereadable]:
    """A photograph as `open_source` gives it, or up to `most` of a video's `best_frames`."""
    source = _held(source)
    return [frame.pixels for frame in best_frames(source, most)] if video.is_video(source) else [_checked_still(source)]


def stills_throughout(source: Photograph) -> list[Rereadable]:
    """As `stills_of`, but a video gives the best frame of its first quarter, of its middle and of its last quarter.

    An enrolment takes these, so that it notices if the person changes part-way.
    """
    source = _held(source)
    if not video.is_video(source):
        return [_checked_still(source)]
    candidates = _candidates_of(source)
    quarter = max(len(candidates) // 4, 1)
    parts = [candidates[:quarter], candidates[quarter:-quarter], candidates[-quarter:]]
    with_eyes = [best for part in parts for best in islice(_measured_on_the_eye(_sharpest_first(part)), 1)]
    return [frame.pixels for frame in _distinct(with_eyes, candidates, min_sharpness=0)]


def best_frames(source: Rereadable, most: int = FRAMES_READ) -> list[VideoFrame]:
    """Pick up to `most` frames of a video, the best first. Where no eye is found, only the sharpest frame."""
    candidates = _candidates_of(source)
    with_eyes = islice(_measured_on_the_eye(_sharpest_first(candidates)), FRAMES_READ)
    return _distinct(with_eyes, candidates, _MIN_SHARPNESS)[:most]


def sharpness(grey: np.ndarray) -> float:
    """The strength in grey levels of a picture's finest lines, to compare pictures of one scene.

    It is taken in the weakest direction, since a shake blurs only one.
    """
    smooth = cv2.GaussianBlur(grey.astype(np.float32), (3, 3), _NOISE_SIGMA)
    padded = cv2.copyMakeBorder(smooth, 1, 1, 1, 1, cv2.BORDER_REPLICATE)
    rows, columns = grey.shape

    def curvature(down: int, across: int) -> float:
        before = padded[1 - down : 1 - down + rows, 1 - across : 1 - across + columns]
        after = padded[1 + down : 1 + down + rows, 1 + across : 1 + across + columns]
        return cv2.norm(cv2.addWeighted(before, 0.5, after, 0.5, 0), smooth) / (down**2 + across**2)

    return min(curvature(*direction) for direction in ((0, 1), (1, 0), (1, 1), (1, -1))) / np.sqrt(grey.size)


def _held(source: Photograph) -> Rereadable:
    source = images.rereadable(source)
    return in_memory(source) if isinstance(source, str | os.PathLike) else source


def _checked_still(source: Rereadable) -> Rereadable:
    if isinstance(source, bytes):
        return checked_image(source)
    images.check_header(source)
    return source


def _candidates_of(source: Rereadable) -> list[_Candidate]:
    """In the video's order."""
    candidates = _sharpest_of_each_stretch(video.read_frames(source), video.check_video(source).frames)
    return sorted(candidates, key=lambda candidate: candidate.number)


def _sharpest_first(candidates: Iterable[_Candidate]) -> list[_Candidate]:
    return sorted(candidates, key=lambda candidate: -candidate.sharpness)


def _distinct(with_eyes: Iterable[_Candidate], everything: list[_Candidate], min_sharpness: float) -> list[VideoFrame]:
    """The sharpest first, without near repeats, or those below `min_sharpness` times the first's."""
    first, *others = _sharpest_first(with_eyes) or [_in_rgb(_sharpest_first(everything)[0])]
    chosen = [first]
    for candidate in others:
        is_new = all(cv2.absdiff(candidate.overview, other.overview).mean() > _MIN_DIFFERENCE for other in chosen)
        if is_new and candidate.sharpness > min_sharpness * first.sharpness:
            chosen.append(candidate)
    return [VideoFrame(candidate.number, candidate.pixels) for candidate in chosen]


def _sharpest_of_each_stretch(frames: Iterable[np.ndarray], claimed: int) -> list[_Candidate]:
    """Where the video runs on past the length that it `claimed`, stretches are joined, so that memory stays flat."""
    stretch = max(1, -(-claimed // _STRETCHES))
    best: dict[int, _Candidate] = {}
    for number, frame in enumerate(frames):
        zoom = min(1, _OVERVIEW_SIDE / max(frame.shape[:2]))
        size = max(1, round(zoom * frame.shape[0])), max(1, round(zoom * frame.shape[1]))
        overview = cv2.extractChannel(reduce(frame, size), 1)
        waiting = [_Candidate(sharpness(overview), number, frame, overview)]
        if number // stretch >= _STRETCHES:
            stretch *= 2
            waiting += best.values()
            best = {}
        for candidate in waiting:
            rival = best.setdefault(candidate.number // stretch, candidate)
            if candidate.sharpness > rival.sharpness:
                best[candidate.number // stretch] = candidate
    return list(best.values())


def _measured_on_the_eye(candidates: Iterable[_Candidate]) -> Iterator[_Candidate]:
    """Those with an open eye, in RGB. The eye may be out of focus where the room is not."""
    for candidate in map(_in_rgb, candidates):
        if people := find_people(candidate.pixels):
            eye = people[0][0].level_cut(_EYE_IRIS, _EYE_SIZE).of(candidate.pixels, cv2.BORDER_REPLICATE)
            yield candidate._replace(sharpness=sharpness(eye[..., 1]))


def _in_rgb(candidate: _Candidate) -> _Candidate:
    return candidate._replace(pixels=cv2.cvtColor(candidate.pixels, cv2.COLOR_BGR2RGB))
