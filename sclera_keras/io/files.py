"""Writing a file whole or not at all, and the array files that weights and keys are kept in."""

import errno
import os
import secrets
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from sclera_keras.errors import DamagedFile, InputError, WriteError

_MAX_ARRAY_BYTES = 4 * 10**9  # in one file, unpacked. A full-size RefineNet's checkpoint has under half of that.


@contextmanager
def replacing(path: Path, secret: bool = False, durable: bool = True) -> Iterator[Path]:
    """Write a file whole or not at all.

    Args:
        path: The file. Its folder is made.
        secret: It is readable by its owner alone from the start, and never replaces another.
        durable: Wait for the disk. A file that can be made again need not.

    Yields:
        A draft beside `path`, which takes its place in one step if the block succeeds.

    Raises:
        WriteError: The disk is full, or the folder cannot be written to.
        InputError: The name is too long, or a secret file exists.
    """
    if secret and path.exists():
        raise InputError(f"{path}: the file exists, and a key is never overwritten")
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{secrets.token_hex(4)}.{path.name[-80:]}")
    try:
        draft.touch(0o600 if secret else 0o666, exist_ok=False)
        yield draft
        if durable:
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
        if secret:
            _put_without_replacing(draft, path)
        else:
            os.replace(draft, path)
    except OSError as error:
        kind = InputError if error.errno == errno.ENAMETOOLONG else WriteError
        raise kind(f"{path}: cannot write the file: {error.strerror or error}") from None
    finally:
        if draft.exists():
            draft.unlink()


def _put_without_replacing(draft: Path, path: Path) -> None:
    """It fails if another process made the file meanwhile."""
    try:
        os.link(draft, path)
    except FileExistsError:
        raise
    except OSError:  # FAT and many network shares have no hard links, so the name is claimed first
        path.touch(0o600, exist_ok=False)
        os.replace(draft, path)


def write_text(path: Path, text: str) -> None:
    """Write `text` to `path` in UTF-8, as `replacing` does."""
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", errors="replace")


def read_arrays(path: Path, kind: str = "weights file") -> dict[str, np.ndarray]:
    """An .npz file's arrays by name. It runs no code from the file.

    A missing file raises `InputError`, and a damaged or pickled one `DamagedFile`. Messages call it a `kind`.
    """
    if not path.is_file():
        raise InputError(f"{path}: no such {kind}")
    with path.open("rb") as file:
        try:
            unpacked = sum(member.file_size for member in zipfile.ZipFile(file).infolist())
            arrays = dict(np.lib.npyio.NpzFile(file, allow_pickle=False)) if unpacked <= _MAX_ARRAY_BYTES else {}
        except (OSError, ValueError, EOFError, RuntimeError, MemoryError, zipfile.BadZipFile, zlib.error):
            arrays = {}
    if not arrays or not all(isinstance(array, np.ndarray) for array in arrays.values()):
        raise DamagedFile(f"{path}: not a {kind}, or a damaged one")
    return arrays


def write_arrays(path: Path, arrays: Mapping[str, np.ndarray], secret: bool = False) -> None:
    """Write `arrays` by name to an .npz file. `path`, `secret` and the errors are those of `replacing`."""
    with replacing(path, secret) as draft, draft.open("wb") as file:
        np.savez(file, allow_pickle=False, **arrays)
