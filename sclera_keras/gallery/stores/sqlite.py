"""A gallery in one SQLite file."""

import json
import os
import sqlite3
from collections.abc import Hashable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from sclera_keras.errors import DamagedFile, GalleryUnavailable, NoGallery, check_format
from sclera_keras.traits import Template

FORMAT = 2
_APPLICATION_ID = int.from_bytes(b"SCLK")
_LOCK_TIMEOUT = 60  # seconds to wait for another writer
_SCHEMA = (
    "CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL) STRICT",
    # AUTOINCREMENT never gives a number twice, so the count and the highest number tell of any change.
    "CREATE TABLE templates (number INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL, summary BLOB NOT NULL,"
    " detail BLOB NOT NULL, fingerprint TEXT NOT NULL DEFAULT '') STRICT",
    "CREATE INDEX templates_by_id ON templates (id)",
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT}",
)


class Store:
    """One transaction on a gallery's file, in whichever format that has.

    Attributes:
        execute: Runs any statement, for migrations.
    """

    def __init__(self, connection: sqlite3.Connection, file_state: Hashable = None) -> None:
        self.execute = connection.execute
        self._execute_many = connection.executemany
        self._file_state = file_state

    @property
    def format(self) -> int:
        """The file's format."""
        return self.execute("PRAGMA user_version").fetchone()[0]

    def settings(self) -> dict[str, Any]:
        """The `settings` table, which is empty while the gallery is being made."""
        return {name: json.loads(value) for name, value in self.execute("SELECT name, value FROM settings")}

    def update_settings(self, settings: Mapping[str, Any]) -> None:
        """Write these names, and leave the others."""
        rows = [(name, json.dumps(value)) for name, value in settings.items()]
        self._execute_many("INSERT OR REPLACE INTO settings VALUES (?, ?)", rows)

    def is_empty(self) -> bool:
        """Whether nobody is enrolled."""
        return self.execute("SELECT 1 FROM templates LIMIT 1").fetchone() is None

    def counts(self) -> dict[str, int]:
        """The number of templates under each ID."""
        return dict(self.execute("SELECT id, count(*) FROM templates GROUP BY id ORDER BY id"))

    def add(self, eye_id: str, templates: Iterable[Template], fingerprint: str = "") -> None:
        """Store templates under an ID, with the `fingerprint` of what read them where the format has room for it."""
        rows = [(eye_id, *template) for template in templates]
        if self.format == 1:
            self._execute_many("INSERT INTO templates (id, summary, detail) VALUES (?, ?, ?)", rows)
        else:
            statement = "INSERT INTO templates (id, summary, detail, fingerprint) VALUES (?, ?, ?, ?)"
            self._execute_many(statement, [(*row, fingerprint) for row in rows])

    def remove(self, eye_id: str) -> None:
        """Delete an ID's templates."""
        self.execute("DELETE FROM templates WHERE id = ?", [eye_id])

    def clear(self) -> None:
        """Delete every template and setting."""
        self.execute("DELETE FROM templates")
        self.execute("DELETE FROM settings")

    def templates(self, eye_id: str) -> list[Template]:
        """An ID's templates, oldest first."""
        rows = self.execute("SELECT summary, detail FROM templates WHERE id = ? ORDER BY number", [eye_id])
        return [Template(*row) for row in rows]

    def template(self, number: int) -> Template:
        """The template that `summaries` gave this number."""
        return Template(*self.execute("SELECT summary, detail FROM templates WHERE number = ?", [number]).fetchone())

    def id_of(self, number: int) -> str:
        """Whose that template is."""
        return self.execute("SELECT id FROM templates WHERE number = ?", [number]).fetchone()[0]

    def summaries(self) -> list[tuple[int, str, bytes]]:
        """Every template's number, ID and summary."""
        return self.execute("SELECT number, id, summary FROM templates").fetchall()

    def revision(self) -> Hashable:
        """A value that changes whenever the templates do, and when another file takes this one's place."""
        return self._file_state, self.execute("SELECT count(*), max(number) FROM templates").fetchone()


@contextmanager
def transaction(path: Path, create: bool = False, write: bool = False, erase: bool = False) -> Iterator[Store]:
    """Open a gallery for one block, all of whose changes reach the disk, or none. Writers take turns.

    Args:
        path: The file.
        create: Make the file and its tables where they are missing. It implies `write`.
        write: The block changes the gallery.
        erase: The block deletes rows, which must not stay in the file. It implies `write`.

    Raises:
        NoGallery: There is none, and `create` is off.
        GalleryUnavailable: The file is locked for too long, or cannot be written.
        DamagedFile: The file is no gallery, or a damaged one.
        NewerFormat: A later release wrote it.
    """
    if create:
        _touch_private(path)
    elif not path.is_file():
        raise NoGallery(f"{path}: no such gallery")
    # Taken before the file is opened, so that a file replaced in between looks changed to the next transaction.
    status = path.stat()
    file_state = (status.st_dev, status.st_ino, status.st_mtime_ns, status.st_ctime_ns)
    try:
        with closing(sqlite3.connect(path.absolute(), timeout=_LOCK_TIMEOUT, isolation_level=None)) as connection:
            connection.execute("PRAGMA secure_delete = ON")
            connection.execute("PRAGMA trusted_schema = OFF")
            connection.execute("BEGIN IMMEDIATE" if write or create or erase else "BEGIN")
            _check_or_create_schema(connection, path, create)
            yield Store(connection, file_state)
            connection.execute("COMMIT")
            if erase:
                # Deleting zeroes a row, but not the copies left in spare space when SQLite last moved it.
                connection.execute("VACUUM")
    except sqlite3.OperationalError as error:
        raise GalleryUnavailable(f"{path}: cannot use the gallery: {error}") from None
    except (sqlite3.DatabaseError, json.JSONDecodeError) as error:
        raise DamagedFile(f"{path}: not a gallery, or a damaged one ({error})") from None


def _touch_private(path: Path) -> None:
    """SQLite would make the file readable by all. Its journal inherits this mode."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if not path.exists():
        os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))


def _check_or_create_schema(connection: sqlite3.Connection, path: Path, create: bool) -> None:
    application, version, tables = connection.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_schema) FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if application == _APPLICATION_ID:
        check_format(path, "gallery", version, FORMAT)
    elif tables or application:
        raise DamagedFile(f"{path}: not a gallery, but another program's database")
    elif create:
        path.chmod(0o600)  # an empty file that someone else made
        for statement in _SCHEMA:
            connection.execute(statement)
    else:
        raise NoGallery(f"{path}: no such gallery")
