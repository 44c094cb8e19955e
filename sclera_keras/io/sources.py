"""The forms that a file may take before it is decoded: a path, its bytes, an open file, or base64 text."""

import base64
import os
import re
from pathlib import Path
from typing import BinaryIO, Self

from sclera_keras.errors import UnreadablePhotograph

Source = str | os.PathLike[str] | bytes | BinaryIO

_MAX_HELD_BYTES = 24 * 10**6  # a phone's largest JPEG. A larger file stays on disk until it is decoded.
_MAX_PATH = 1024  # characters. Longer text is more likely a file's contents than its path.
_DATA_URL = re.compile(r"\s*data:[^,]{0,200};base64,", re.IGNORECASE)
_BASE64 = re.compile(r"[\w+/=\s-]{256,}", re.ASCII)  # in either alphabet. A file's name has a dot, or is shorter.


class NamedBytes(bytes):
    """A file's contents, with the `name` that messages call it by. The name is never opened."""

    name: str

    @classmethod
    def of(cls, content: bytes, name: str) -> Self:
        """The `content` of the file that had this `name`."""
        named = cls(content)
        named.name = name
        return named

    def __repr__(self) -> str:
        return f"<the bytes of {self.name}>"

    __str__ = __repr__


def name_of(photograph: object) -> str:
    """What a message calls a photograph: its path or name, or else "image". Never its contents."""
    if isinstance(photograph, NamedBytes):
        return photograph.name
    if isinstance(photograph, str | os.PathLike) and could_be_path(photograph):
        return os.fspath(photograph)
    return "image"


def could_be_path(path: str | os.PathLike[str]) -> bool:
    """False for a data URL, base64, or other text too long for a path, unless there is such a file."""
    text = os.fspath(path)
    return (len(text) <= _MAX_PATH and not _DATA_URL.match(text) and not _BASE64.fullmatch(text)) or os.path.exists(
        text
    )


def from_base64(text: str) -> bytes:
    """The file that a data URL or base64 `text` holds. Raises `UnreadablePhotograph` if it is neither."""
    prefix = _DATA_URL.match(text)
    digits = "".join(text[prefix.end() if prefix else 0 :].split()).rstrip("=")
    try:
        return base64.b64decode(digits.replace("-", "+").replace("_", "/") + "=" * (-len(digits) % 4), validate=True)
    except ValueError:
        raise UnreadablePhotograph("image: the text is not a path, a data URL or valid base64") from None


def in_memory(path: str | os.PathLike[str]) -> NamedBytes | str | os.PathLike[str]:
    """Read a small file. One that is large, or cannot be read, stays a `path` for its decoder to open or name."""
    try:
        with open(path, "rb") as file:
            if os.fstat(file.fileno()).st_size > _MAX_HELD_BYTES:
                return path
            content = file.read(_MAX_HELD_BYTES + 1)  # a device or a pipe states no size
    except (OSError, ValueError):
        return path
    return path if len(content) > _MAX_HELD_BYTES else NamedBytes.of(content, name_of(path))


def bytes_of(source: Source) -> bytes:
    """All of a file. An open one is read from its start, since a web framework has often read an upload already."""
    if isinstance(source, bytes):
        return source
    if isinstance(source, str | os.PathLike):
        return Path(source).read_bytes()
    if hasattr(source, "seekable") and source.seekable():
        source.seek(0)
    return source.read()
