"""Ending a JPEG that lacks its end marker, as some cameras and editors write them, if none of its pixels is lost."""

import io
import re
from collections.abc import Iterator

from PIL import Image

_END = 0xD9
_SCAN = 0xDA
_FIRST_RESTART = 0xD0
_FRAMES = (0xC0, 0xC1, 0xC2)  # baseline, extended and progressive
_MARKER = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")  # not a stuffed byte, a restart marker or padding
_COEFFICIENTS = 64
_FILLER_BYTES = 4096  # enough to outlast the blocks beyond the picture's edge, which show nothing


def has_end_marker(content: bytes) -> bool:
    """Whether the first picture in a JPEG file ends as the standard says. A phone's trailer may follow it."""
    end = _end_of_last_scan(content)
    return end is not None and content[end : end + 2] == bytes([0xFF, _END])


def with_end_marker(content: bytes) -> bytes | None:
    """The JPEG file with an end marker after its last scan, or None if it is cut off before its last pixel.

    The decoder fills a short scan with grey and says nothing. So the scan is continued in two different ways: if both
    decode alike, no pixel came from the continuation.
    """
    end = _end_of_last_scan(content)
    if end is None:
        return None
    scans = content[:end].rstrip(b"\xff")
    first = scans + _continuation(b"\x00", first_restart=0)
    second = scans + _continuation(b"\xaa", first_restart=4)
    # Most cut files differ at an eighth of their size too, which is far quicker to decode.
    return first if all(_levels(first, reduction) == _levels(second, reduction) for reduction in (8, 1)) else None


def _continuation(filler: bytes, first_restart: int) -> bytes:
    """A decoder that awaits a restart marker skips to one, and gives up if its number is one or two too high."""
    restarts = [_FIRST_RESTART + (first_restart + count) % 8 for count in range(8)]
    return b"".join(_FILLER_BYTES * filler + bytes([0xFF, kind]) for kind in (*restarts, _END))


def _levels(content: bytes, reduction: int) -> bytes:
    with Image.open(io.BytesIO(content), formats=["JPEG"]) as picture:
        picture.draft(None, (max(picture.width // reduction, 1), max(picture.height // reduction, 1)))
        return picture.tobytes()


def _end_of_last_scan(content: bytes) -> int | None:
    """Where the scan ends that gives the last bit of the last coefficient. None if the file ends before that scan."""
    components = 0
    finished: set[tuple[int, int]] = set()  # a component and a coefficient
    for kind, header, end in _segments(content):
        if kind in _FRAMES and len(header) > 5:
            components = header[5]
        elif kind == _SCAN and len(header) > 5:
            first, last, approximation = header[-3:]
            if not approximation & 0x0F:  # a progressive file sends the low bits in later scans
                finished |= {(component, index) for component in header[1:-3:2] for index in range(first, last + 1)}
            if len(finished) == components * _COEFFICIENTS:
                return end
    return None


def _segments(content: bytes) -> Iterator[tuple[int, bytes, int]]:
    """Each segment's kind, its header, and where it ends with any compressed data."""
    marker = _MARKER.search(content, 2)
    while marker and (kind := marker[0][1]) != _END:
        start = marker.end()
        stop = start + int.from_bytes(content[start : start + 2])
        marker = _MARKER.search(content, stop)
        yield kind, content[start + 2 : stop], marker.start() if marker else len(content)
