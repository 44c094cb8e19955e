"""A gallery in one SQLite file."""

import json
import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from sclera_keras.errors import DamagedFile, GalleryUnavailable, NoGallery, check_format
from sclera_keras.recogniser.gallery.stores import store
from sclera_keras.recogniser.gallery.stores.file_stores import TABLES, FileStore, FirstFileStore, LoggedFileStore
from sclera_keras.recogniser.gallery.stores.seals import UNWIPED, Seal
from sclera_keras.recogniser.gallery.stores.store import FORMAT, LOCK_TIMEOUT, Execute

_APPLICATION_ID = int.from_bytes(b"SCLK")
_OLDEST_SQLITE = (3, 37)  # which brought STRICT tables
_SCHEMA = (*TABLES, f"PRAGMA application_id = {_APPLICATION_ID}", f"PRAGMA user_version = {FORMAT}")


@contextmanager
def transaction(path: Path, create: bool = False, write: bool = False, erase: bool = False) -> Iterator[FileStore]:
    """See `stores.transaction`."""
    if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
        raise GalleryUnavailable(f"{path}: a gallery needs SQLite 3.37, and this Python has {sqlite3.sqlite_version}")
    is_new = False
    try:
        while True:
            if create:
                path.parent.mkdir(parents=True, exist_ok=True)
                is_new = _touch_private(path)
            elif not path.is_file():
                raise NoGallery(f"{path}: no such gallery")
            # Taken before it is opened, so that a file replaced in between looks changed to the next transaction.
            file_state = _state_of(path)
            is_writing = write or create or erase
            with closing(_connect(path, LOCK_TIMEOUT if is_writing else store.ANSWER_TIMEOUT)) as connection:
                if not create:
                    connection.execute("BEGIN IMMEDIATE" if is_writing else "BEGIN")
                elif not _lock_unless_deleted(connection, path, file_state):
                    continue  # the creator that we waited for failed, and deleted the file
                file_format = _check_or_create_schema(connection, path, create)
                opened = (FirstFileStore if file_format == 1 else LoggedFileStore)(connection, file_state)
                yield opened
                _commit(opened, path, erase)
                return
    except (sqlite3.DatabaseError, json.JSONDecodeError, UnicodeDecodeError) as error:
        # A missing column has the plain error code, and text that cannot be decoded has none.
        code = getattr(error, "sqlite_errorcode", None)
        if isinstance(error, sqlite3.OperationalError) and code not in (None, sqlite3.SQLITE_ERROR):
            raise GalleryUnavailable(f"{path}: cannot use the gallery: {error}") from None
        raise DamagedFile(f"{path}: not a gallery, or a damaged one ({error})") from None
    finally:
        if is_new:
            _delete_if_empty(path)


def _state_of(path: Path) -> tuple[int, ...]:
    """Its device and inode, and then its times. Empty if there is no such file."""
    with suppress(FileNotFoundError):
        status = path.stat()
        return status.st_dev, status.st_ino, status.st_mtime_ns, status.st_ctime_ns
    return ()


def _lock_unless_deleted(connection: sqlite3.Connection, path: Path, file_state: tuple[int, ...]) -> bool:
    """Begin writing. Returns False if `path` is no longer the file that was opened."""
    try:
        connection.execute("BEGIN IMMEDIATE")
    except sqlite3.OperationalError:
        if _state_of(path)[:2] == file_state[:2]:
            raise
        return False
    return _state_of(path)[:2] == file_state[:2]


def _commit(opened: FileStore, path: Path, erase: bool) -> None:
    opened.seal = Seal()  # wiping takes no key
    if opened.needs_rebuilding:
        opened.update_settings({UNWIPED: True})
    is_wiping = (erase or opened.needs_rebuilding) and UNWIPED in opened.settings()
    opened.execute("COMMIT")
    if is_wiping:
        _rebuild(opened.connection, path)


def _delete_if_empty(path: Path) -> None:
    """Only under the lock, so never from under another creator. Opening it rolls back what a failed write left."""
    with suppress(sqlite3.Error, OSError), closing(_connect(path, timeout=0)) as connection:
        connection.execute("PRAGMA journal_mode = MEMORY")  # the disk may be full
        connection.execute("BEGIN IMMEDIATE")
        if not path.stat().st_size:
            path.resolve().unlink()


def _rebuild(connection: sqlite3.Connection, path: Path) -> None:
    try:
        connection.execute("VACUUM")
        connection.execute("DELETE FROM settings WHERE name = ?", [UNWIPED])
    except (sqlite3.OperationalError, MemoryError) as error:
        raise GalleryUnavailable(
            f"{path}: the change was made, but old copies may still lie in the file's spare space ({error}): make room "
            "for a copy of the file, and give the same command again to wipe them",
            code="wipe_unfinished",
        ) from None


@contextmanager
def side_table(gallery: Path, name: str, columns: str) -> Iterator[Execute]:
    """See `stores.side_table`."""
    if not gallery.is_file():
        raise NoGallery(f"{gallery}: no such gallery")
    with _side_file(side_path(gallery, name)) as connection:
        connection.execute("BEGIN IMMEDIATE")
        connection.execute(f"CREATE TABLE IF NOT EXISTS {name} ({columns})")
        yield connection.execute
        connection.execute("COMMIT")


def erase_side_rows(gallery: Path, name: str, condition: str, values: Sequence[object]) -> None:
    """See `stores.erase_side_rows`."""
    path = side_path(gallery, name)
    if not path.exists():
        return
    with _side_file(path) as connection:
        if connection.execute("SELECT 1 FROM sqlite_schema WHERE name = ?", [name]).fetchone():
            connection.execute(f"DELETE FROM {name} WHERE {condition}", values)
            connection.execute("VACUUM")  # SQLite leaves copies in spare space when it moves a row


def side_path(gallery: Path, name: str) -> Path:
    """The file of a `side_table`."""
    return Path(f"{gallery.resolve()}-{name}")  # one file, by whatever link the gallery was named


@contextmanager
def _side_file(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        _touch_private(path)
        with closing(_connect(path, store.ANSWER_TIMEOUT)) as connection:
            yield connection
    except (sqlite3.DatabaseError, OSError) as error:
        raise GalleryUnavailable(
            f"{path}: cannot write the file ({getattr(error, 'strerror', error)}): if it is damaged or read-only, "
            "delete it, which loses nothing of the gallery"
        ) from None


def _connect(path: Path, timeout: float) -> sqlite3.Connection:
    connection = sqlite3.connect(path.absolute(), timeout=timeout, isolation_level=None)
    connection.execute("PRAGMA secure_delete = ON")
    connection.execute("PRAGMA trusted_schema = OFF")
    connection.execute("PRAGMA temp_store = MEMORY")  # or VACUUM would copy it to a folder that others share
    connection.execute("PRAGMA synchronous = EXTRA")  # at FULL, a power cut can bring back the journal and roll back
    connection.execute("PRAGMA fullfsync = ON")  # macOS would leave it in the drive's cache
    return connection


def _touch_private(path: Path) -> bool:
    """Make the file for its owner alone, as SQLite would not, unless it exists. Returns whether it was made."""
    if path.exists():
        return False
    os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
    return True


def _check_or_create_schema(connection: sqlite3.Connection, path: Path, create: bool) -> int:
    """Returns the format."""
    application, version, tables = connection.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_schema) FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if application == _APPLICATION_ID:
        check_format(path, "gallery", version, FORMAT)
        return version
    if tables or application:
        raise DamagedFile(f"{path}: not a gallery, but another program's database")
    if not create:
        raise NoGallery(f"{path}: no such gallery")
    path.chmod(0o600)  # an empty file that someone else made
    for statement in _SCHEMA:
        connection.execute(statement)
    return FORMAT
