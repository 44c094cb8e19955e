"""Reading a video's frames, upright, within stated limits."""

import io
import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import cv2
import numpy as np

from sclera_keras.errors import PhotographTooLarge, UnreadablePhotograph
from sclera_keras.io.images import Rereadable
from sclera_keras.io.sources import name_of

SUFFIXES = frozenset({".mp4", ".m4v", ".mov", ".webm", ".mkv", ".avi"})
MAX_SECONDS = 60
MAX_FRAMES = 3600
MAX_MEGABYTES = 300
MAX_MEGAPIXELS = 9  # of a frame: 4K

_MAX_PIXEL_ASPECT = 4  # a tag beyond this is damaged
_HEADER_BYTES = 12
_MATROSKA = b"\x1a\x45\xdf\xa3"  # WebM is a kind of it
_QUICKTIME_BOXES = (b"moov", b"mdat", b"wide", b"free")  # that may begin a file from before `ftyp`
# A HEIC or AVIF photograph is the same kind of file as an MP4, under another brand.
_STILL_BRANDS = (b"hei", b"hev", b"mif", b"msf", b"avi")

# FFmpeg would print its own complaints of a damaged file, beside our one line.
os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")


class Header(NamedTuple):
    """What a video says of itself. A browser's recording claims 0 `frames` and `seconds`. `megapixels` is a frame's."""

    frames: int
    seconds: float
    megapixels: float


class _Stream(io.BufferedIOBase):
    """A file as FFmpeg expects one. A damaged video seeks anywhere, and an exception there would crash the process."""

    def __init__(self, file: io.BufferedIOBase) -> None:
        self._file = file

    def read(self, size: int | None = -1) -> bytes:
        try:
            return self._file.read(size)
        except OSError:
            return b""

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        try:
            return self._file.seek(offset, whence)
        except (OSError, ValueError, OverflowError):
            return -1


def is_video(source: Rereadable) -> bool:
    """Whether `source` is an MP4, MOV, WebM, MKV or AVI file, by its first bytes. A missing file is not."""
    if isinstance(source, np.ndarray):
        return False
    try:
        with _file_of(source) as file:
            header = file.read(_HEADER_BYTES)
    except (OSError, ValueError):
        return False
    if header[4:8] == b"ftyp":
        return not header[8:].startswith(_STILL_BRANDS)
    is_avi = header[:4] == b"RIFF" and header[8:] == b"AVI "
    return is_avi or header.startswith(_MATROSKA) or header[4:8] in _QUICKTIME_BOXES


def check_video(source: Rereadable) -> Header:
    """Read a video's header. Raises `UnreadablePhotograph` if it is damaged or past a limit."""
    with _opened(source) as video:
        return _header_of(video)


def read_frames(source: Rereadable) -> Iterator[np.ndarray]:
    """Each whole frame, upright and with square pixels, as **BGR** uint8. The caller converts the few that it keeps.

    Raises:
        UnreadablePhotograph: It has no frame, or is past a limit.
    """
    with _opened(source) as video:
        count = 0
        zoom = _zoom_to_square_pixels(video)
        while (frame := video.read()[1]) is not None:
            count += 1
            # A header may lack the length, or be wrong about it.
            _check_length(source, count, video.get(cv2.CAP_PROP_POS_MSEC) / 1000)
            yield frame if zoom == (1, 1) else cv2.resize(frame, None, None, *zoom, cv2.INTER_CUBIC)
    if not count:
        raise UnreadablePhotograph(f"{name_of(source)}: the video is damaged or cut off, and has no whole frame")


def _file_of(source: Rereadable) -> io.BufferedIOBase:
    assert not isinstance(source, np.ndarray)
    return io.BytesIO(source) if isinstance(source, bytes) else open(source, "rb")


@contextmanager
def _opened(source: Rereadable) -> Iterator[cv2.VideoCapture]:
    """OpenCV is given a stream, since it would take some names for a URL or a pattern."""
    name = name_of(source)
    with _file_of(source) as file:
        if file.seek(0, io.SEEK_END) > MAX_MEGABYTES * 1e6:
            raise PhotographTooLarge(f"{name}: the video is over the limit of {MAX_MEGABYTES} MB")
        file.seek(0)
        stream = _Stream(file)  # held here, since OpenCV must not be the one to free it
        video = cv2.VideoCapture(stream, cv2.CAP_FFMPEG, [])  # type: ignore[call-overload]
        try:
            if not video.isOpened():
                raise UnreadablePhotograph(f"{name}: the video is damaged or cut off, or has no picture")
            video.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
            header = _header_of(video)
            if _stored_megapixels(video) > MAX_MEGAPIXELS:
                raise PhotographTooLarge(f"{name}: the video is over the limit of {MAX_MEGAPIXELS} megapixels (4K)")
            _check_length(source, header.frames, header.seconds)
            yield video
        finally:
            video.release()


def _header_of(video: cv2.VideoCapture) -> Header:
    frames = max(0, int(video.get(cv2.CAP_PROP_FRAME_COUNT)))
    rate = video.get(cv2.CAP_PROP_FPS)
    megapixels = _stored_megapixels(video) * max(1, math.prod(_zoom_to_square_pixels(video)))
    return Header(frames, frames / rate if rate > 0 else 0, megapixels)


def _stored_megapixels(video: cv2.VideoCapture) -> float:
    return video.get(cv2.CAP_PROP_FRAME_WIDTH) * video.get(cv2.CAP_PROP_FRAME_HEIGHT) / 1e6


def _zoom_to_square_pixels(video: cv2.VideoCapture) -> tuple[float, float]:
    """Across and down the upright frame. Camcorders and DVDs store pixels that are not square."""
    wide, high = video.get(cv2.CAP_PROP_SAR_NUM), video.get(cv2.CAP_PROP_SAR_DEN)
    if min(wide, high) <= 0 or wide == high or max(wide, high) > _MAX_PIXEL_ASPECT * min(wide, high):
        return 1, 1
    if video.get(cv2.CAP_PROP_ORIENTATION_META) % 180:
        wide, high = high, wide
    has_room = _stored_megapixels(video) * max(wide, high) / min(wide, high) <= MAX_MEGAPIXELS
    unit = min(wide, high) if has_room else max(wide, high)  # stretching loses no detail
    return wide / unit, high / unit


def _check_length(source: Rereadable, frames: float, seconds: float) -> None:
    if frames > MAX_FRAMES or seconds > MAX_SECONDS:
        limit = f"{MAX_SECONDS} seconds or {MAX_FRAMES:,} frames"
        raise PhotographTooLarge(f"{name_of(source)}: the video is over the limit of {limit}: a few seconds will do")
