"""Reading a video's frames, upright, within stated limits."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import cv2
import numpy as np

from sclera_keras.errors import PhotographTooLarge, UnreadablePhotograph
from sclera_keras.io.images import Rereadable, name_of

SUFFIXES = frozenset({".mp4", ".m4v", ".mov", ".webm", ".mkv"})
MAX_SECONDS = 60
MAX_FRAMES = 3600
MAX_MEGABYTES = 300
MAX_MEGAPIXELS = 9  # of a frame: 4K

_HEADER_BYTES = 12
_MATROSKA = b"\x1a\x45\xdf\xa3"  # WebM is a kind of it
_QUICKTIME_BOXES = (b"moov", b"mdat", b"wide", b"free")  # that may begin a file from before `ftyp`
# A HEIC or AVIF photograph is the same kind of file as an MP4, under another brand.
_STILL_BRANDS = (b"hei", b"hev", b"mif", b"msf", b"avi")

# FFmpeg would print its own complaints of a damaged file, beside our one line.
os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")


class Header(NamedTuple):
    """What a video says of itself.

    Attributes:
        frames: Their number, which is 0 in what a browser records.
        seconds: Its length, likewise.
        megapixels: Of one frame.
    """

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
    """Whether `source` is an MP4, MOV, WebM or MKV file, by its first bytes. One that cannot be opened is not."""
    if isinstance(source, np.ndarray):
        return False
    try:
        with _file_of(source) as file:
            header = file.read(_HEADER_BYTES)
    except (OSError, ValueError):
        return False
    if header[4:8] == b"ftyp":
        return not header[8:].startswith(_STILL_BRANDS)
    return header.startswith(_MATROSKA) or header[4:8] in _QUICKTIME_BOXES


def check_video(source: Rereadable) -> Header:
    """Check a video's header.

    Args:
        source: What `is_video` accepts.

    Returns:
        What it claims.

    Raises:
        UnreadablePhotograph: It is damaged, or past a limit.
    """
    with _opened(source) as video:
        return _header_of(video)


def read_frames(source: Rereadable) -> Iterator[np.ndarray]:
    """Decode a video, turned as its rotation tag says. One that is cut off gives what it has.

    Args:
        source: What `is_video` accepts.

    Yields:
        Each frame, as **BGR** uint8 (rows, columns, 3). Few are kept, so the caller converts those.

    Raises:
        UnreadablePhotograph: It has no frame, or is past a limit.
    """
    with _opened(source) as video:
        count = 0
        while (frame := video.read()[1]) is not None:
            count += 1
            # A header may lack the length, or be wrong about it.
            _check_length(source, count, video.get(cv2.CAP_PROP_POS_MSEC) / 1000)
            yield frame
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
            if header.megapixels > MAX_MEGAPIXELS:
                raise PhotographTooLarge(f"{name}: the video is over the limit of {MAX_MEGAPIXELS} megapixels (4K)")
            _check_length(source, header.frames, header.seconds)
            yield video
        finally:
            video.release()


def _header_of(video: cv2.VideoCapture) -> Header:
    frames = max(0, int(video.get(cv2.CAP_PROP_FRAME_COUNT)))
    rate = video.get(cv2.CAP_PROP_FPS)
    pixels = video.get(cv2.CAP_PROP_FRAME_WIDTH) * video.get(cv2.CAP_PROP_FRAME_HEIGHT)
    return Header(frames, frames / rate if rate > 0 else 0, pixels / 1e6)


def _check_length(source: Rereadable, frames: float, seconds: float) -> None:
    if frames > MAX_FRAMES or seconds > MAX_SECONDS:
        limit = f"{MAX_SECONDS} seconds or {MAX_FRAMES:,} frames"
        raise PhotographTooLarge(f"{name_of(source)}: the video is over the limit of {limit}: a few seconds will do")
