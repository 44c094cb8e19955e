"""Where galleries are kept: `store` says what a database must do, and there is a file for each."""

import os
import re
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from sclera_keras.errors import InputError
from sclera_keras.recogniser.gallery.stores import postgres, sqlite
from sclera_keras.recogniser.gallery.stores.postgres import MALFORMED_URL, Database
from sclera_keras.recogniser.gallery.stores.rows import Enrolled, Row
from sclera_keras.recogniser.gallery.stores.store import FORMAT, Execute, Store

__all__ = ["FORMAT", "Database", "Enrolled", "Execute", "Location", "Row", "Store", "Where", "locate", "transaction"]

Location = Path | Database  # either may be printed
Where = str | os.PathLike[str] | Database

_SCHEME = re.compile(r"^[a-z][\w+.-]+:/|^[^/\\]{2,}://", re.IGNORECASE)  # one letter is a Windows drive
_PASSWORD = re.compile(r":[^/\\]*@|\bpassword\s*=", re.IGNORECASE)


def locate(gallery: Where) -> Location:
    """Tell a gallery's file from a `postgresql://` URL.

    Raises:
        InputError: It looks like a URL, but is not one of those. The message does not repeat it.
    """
    if isinstance(gallery, Database):
        return gallery
    text = os.fspath(gallery)
    if _SCHEME.search(text):
        return Database(text)
    if _PASSWORD.search(text) and not os.path.isfile(text):
        raise InputError(MALFORMED_URL)
    return Path(text)


def transaction(
    location: Location, create: bool = False, write: bool = False, erase: bool = False
) -> AbstractContextManager[Store]:
    """Open a gallery for one block, all of whose changes reach the disk, or none. Writers take turns.

    Args:
        location: From `locate`.
        create: Make the gallery where there is none. It implies `write`.
        write: The block changes the gallery.
        erase: The block deletes rows, which must not stay in a file. It implies `write`.

    Raises:
        NoGallery: There is none, and `create` is off.
        GalleryUnavailable: It is locked for too long, or cannot be reached or written.
        DamagedFile: It is no gallery, or a damaged one.
        NewerFormat: A later release wrote it.
    """
    if isinstance(location, Database):
        return postgres.transaction(location, create, write or erase)
    return sqlite.transaction(location, create, write, erase)


def side_table(location: Location, name: str, columns: str) -> AbstractContextManager[Execute]:
    """Open a table that goes with a gallery but is no part of its format, making it with `columns` if need be.

    Beside a gallery's file it has a file of its own, `<gallery>-<name>`. It may be deleted at any time. Only each
    single statement is sure to be atomic. Raises `GalleryUnavailable` if it cannot be reached or written.
    """
    if isinstance(location, Database):
        return postgres.side_table(location, name, columns)
    return sqlite.side_table(location, name, columns)


def has_side_table(location: Location, name: str) -> bool:
    """Whether it has been made, for a reader that must not make it."""
    if isinstance(location, Database):
        return postgres.has_side_table(location, name)
    return sqlite.side_path(location, name).exists()


def erase_side_rows(location: Location, name: str, condition: str, values: Sequence[object]) -> None:
    """Delete rows of a side table, leaving no copy in its file. A table that does not exist is not made."""
    if isinstance(location, Database):
        postgres.erase_side_rows(location, name, condition, values)
    else:
        sqlite.erase_side_rows(location, name, condition, values)


def pooled(location: Location, size: int) -> AbstractContextManager[None]:
    """Within the block, this process keeps up to `size` connections to a database open. A file needs none."""
    return postgres.pooled(location, size) if isinstance(location, Database) else nullcontext()
