"""A gallery in one SQLite file."""

import json
import os
import sqlite3
import zlib
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from sclera_keras.errors import DamagedFile, GalleryUnavailable, NoGallery, check_format
from sclera_keras.recogniser.gallery.stores import store
from sclera_keras.recogniser.gallery.stores.store import BATCH, FORMAT, LOCK_TIMEOUT, UNWIPED, Execute, Row
from sclera_keras.traits import Template

_APPLICATION_ID = int.from_bytes(b"SCLK")
_OLDEST_SQLITE = (3, 37)  # which brought STRICT tables
_BUCKETS = 2**14  # many IDs share each, so it names none
TEMPLATE_TABLES = (
    "CREATE TABLE templates (number INTEGER PRIMARY KEY, bucket INTEGER NOT NULL, id TEXT NOT NULL,"
    " fingerprint TEXT NOT NULL, detail BLOB NOT NULL) STRICT",
    "CREATE INDEX templates_by_bucket ON templates (bucket)",
    "CREATE TABLE summaries (number INTEGER PRIMARY KEY, summary BLOB NOT NULL) STRICT",
    "CREATE TABLE changes (sequence INTEGER PRIMARY KEY, token INTEGER NOT NULL, highest INTEGER NOT NULL,"
    " ids INTEGER NOT NULL) STRICT",
    "CREATE TABLE removals (number INTEGER PRIMARY KEY, sequence INTEGER NOT NULL) STRICT",
)
_SCHEMA = (
    "CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL) STRICT",
    *TEMPLATE_TABLES,
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT}",
)


class FileStore(store.Store):
    """A gallery's file, in any format. `file_state` changes whenever the file does."""

    def __init__(self, connection: sqlite3.Connection, file_state: Hashable = None) -> None:
        super().__init__(connection.execute)
        self.connection = connection
        # Deleting a row zeroes it, but not the copies that SQLite left in spare space whenever it moved the row.
        self.needs_rebuilding = False
        self._file_state = file_state

    @property
    def format(self) -> int:
        return self.execute("PRAGMA user_version").fetchone()[0]

    def _in_batches(self, statement: str, number: int) -> Iterator[Sequence[tuple[int, bytes]]]:
        cursor = self.execute(f"{statement} number > ? ORDER BY number", [number])
        return iter(lambda: cursor.fetchmany(BATCH), [])


class Store(FileStore):
    """Format 1, which has one table of templates."""

    def is_empty(self) -> bool:
        return self.execute("SELECT 1 FROM templates LIMIT 1").fetchone() is None

    def id_count(self) -> int:
        return self.execute("SELECT count(DISTINCT id) FROM templates").fetchone()[0]

    def counts(self) -> dict[str, int]:
        return dict(self.execute("SELECT id, count(*) FROM templates GROUP BY id ORDER BY id"))

    def add(self, eye_id: str, templates: Iterable[Template], fingerprint: str = "") -> None:
        rows = [(eye_id, template.summary, template.detail) for template in templates]
        self.connection.executemany("INSERT INTO templates (id, summary, detail) VALUES (?, ?, ?)", rows)

    def remove(self, eye_id: str) -> None:
        self.execute("DELETE FROM templates WHERE id = ?", [eye_id])
        self.needs_rebuilding = True

    def clear(self) -> None:
        self.execute("DELETE FROM templates")
        self.execute("DELETE FROM settings")
        self.needs_rebuilding = True

    def templates(self, eye_id: str) -> list[Template]:
        rows = self.execute("SELECT summary, detail FROM templates WHERE id = ? ORDER BY number", [eye_id])
        return [Template(*row) for row in rows]

    def rows(self, numbers: Sequence[int]) -> dict[int, Row]:
        fingerprint = self.settings().get("fingerprint", "")
        statement = (
            f"SELECT number, id, summary, detail FROM templates WHERE number IN ({', '.join('?' * len(numbers))})"
        )
        found = self.execute(statement, numbers)
        return {number: Row(eye_id, Template(*parts), fingerprint) for number, eye_id, *parts in found}

    def summaries_after(self, number: int) -> Iterator[Sequence[tuple[int, bytes]]]:
        return self._in_batches("SELECT number, summary FROM templates WHERE", number)

    def revision(self) -> Hashable:
        # AUTOINCREMENT never gives a number twice, so the count and the highest number tell of any change.
        return self._file_state, self.execute("SELECT count(*), max(number) FROM templates").fetchone()


class LoggedFileStore(FileStore, store.LoggedStore):
    """Format 2, in which a removal leaves no copy, and so needs no rebuilding.

    SQLite moves no row of a table that is only appended to. So a row is overwritten where it lies, at the same length,
    and stays as a blank. An index does move its entries, so it holds a bucket in place of the ID.
    """

    _OF_ID = "bucket = ? AND id = ?"
    _IN_USE = "number NOT IN (SELECT number FROM removals)"

    def clear(self) -> None:
        super().clear()
        self.needs_rebuilding = True

    def summaries_after(self, number: int) -> Iterator[Sequence[tuple[int, bytes]]]:
        return self._in_batches(f"SELECT number, summary FROM summaries WHERE {self._IN_USE} AND", number)

    def _keys_of(self, eye_id: str) -> list[object]:
        return [zlib.crc32(eye_id.encode()) % _BUCKETS, eye_id]

    def _insert(self, rows: Sequence[tuple[int, Row]]) -> None:
        details = [(number, *self._keys_of(row.id), row.fingerprint, row.template.detail) for number, row in rows]
        self.connection.executemany("INSERT INTO templates VALUES (?, ?, ?, ?, ?)", details)
        summaries = [(number, row.template.summary) for number, row in rows]
        self.connection.executemany("INSERT INTO summaries VALUES (?, ?)", summaries)

    def _erase(self, number: int) -> None:
        blanks = "id = printf('%.*c', length(CAST(id AS BLOB)), ' '), detail = zeroblob(length(detail))"
        self.execute(f"UPDATE templates SET {blanks} WHERE number = ?", [number])
        self.execute("UPDATE summaries SET summary = zeroblob(length(summary)) WHERE number = ?", [number])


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
                opened = (Store if file_format == 1 else LoggedFileStore)(connection, file_state)
                yield opened
                _commit(opened, path, erase)
                return
    except sqlite3.OperationalError as error:
        raise GalleryUnavailable(f"{path}: cannot use the gallery: {error}") from None
    except (sqlite3.DatabaseError, json.JSONDecodeError) as error:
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
    with _side_file(_side_path(gallery, name)) as connection:
        connection.execute("BEGIN IMMEDIATE")
        connection.execute(f"CREATE TABLE IF NOT EXISTS {name} ({columns})")
        yield connection.execute
        connection.execute("COMMIT")


def erase_side_rows(gallery: Path, name: str, condition: str, values: Sequence[object]) -> None:
    """See `stores.erase_side_rows`."""
    path = _side_path(gallery, name)
    if not path.exists():
        return
    with _side_file(path) as connection:
        if connection.execute("SELECT 1 FROM sqlite_schema WHERE name = ?", [name]).fetchone():
            connection.execute(f"DELETE FROM {name} WHERE {condition}", values)
            connection.execute("VACUUM")  # SQLite leaves copies in spare space when it moves a row


def _side_path(gallery: Path, name: str) -> Path:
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
