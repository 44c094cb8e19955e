"""Where galleries are kept: `store` says what a database must do, and there is a file for each."""

import os
import re
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from sclera_keras.recogniser.gallery.stores import postgres, sqlite
from sclera_keras.recogniser.gallery.stores.postgres import Database
from sclera_keras.recogniser.gallery.stores.store import FORMAT, Execute, Row, Store

__all__ = ["FORMAT", "Database", "Execute", "Location", "Row", "Store", "Where", "locate", "transaction"]

Location = Path | Database  # either may be printed
Where = str | os.PathLike[str] | Database


def locate(gallery: Where) -> Location:
    """Tell a `gallery`'s file from a `postgresql://` URL.

    Raises:
        InputError: It is a malformed URL.
    """
    if isinstance(gallery, Database):
        return gallery
    is_url = re.match(r"postgres[\w+]*:/", os.fspath(gallery), re.IGNORECASE)
    return Database(os.fspath(gallery)) if is_url else Path(gallery)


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
    """Open, for one transaction, a table that goes with a gallery and is no part of its format.

    Its users take turns, and do not wait for the gallery's writers. It may be deleted, and a power cut may lose its
    last changes.

    Args:
        location: The gallery's.
        name: The table's. Beside a gallery's file it has a file of its own, `<gallery>-<name>`.
        columns: As in `CREATE TABLE`, for when there is none.

    Raises:
        GalleryUnavailable: It cannot be reached or written.
    """
    if isinstance(location, Database):
        return postgres.side_table(location, name, columns)
    return sqlite.side_table(location, name, columns)


def erase_side_rows(location: Location, name: str, condition: str, values: Sequence[object]) -> None:
    """Delete rows of a side table, leaving no copy in its file. A table that does not exist is not made."""
    if isinstance(location, Database):
        postgres.erase_side_rows(location, name, condition, values)
    else:
        sqlite.erase_side_rows(location, name, condition, values)
