"""The gallery's SQLite file. It knows rows and bytes, and nothing of eyes."""

import json
import os
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from sclera_keras.errors import InputError

FORMAT = 1
_APPLICATION_ID = int.from_bytes(b"SCLK")
_PATIENCE = 60  # seconds to wait for another writer
_SCHEMA = (
    "CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL) STRICT",
    # AUTOINCREMENT never gives a number twice, so a cache keyed on the numbers cannot go stale.
    "CREATE TABLE templates (number INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL, summary BLOB NOT NULL,"
    " detail BLOB NOT NULL) STRICT",
    "CREATE INDEX templates_by_id ON templates (id)",
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT}",
)


class NoGallery(InputError):
    """There is no file, or an empty one."""


class Template(NamedTuple):
    """One photograph, as stored. Summaries have one length and are searched all at once; details are read singly."""

    summary: bytes
    detail: bytes = b""

    def __repr__(self) -> str:
        return "Template(...)"


class Store:
    """One transaction on a gallery's file."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def settings(self) -> dict[str, Any]:
        """Empty while the gallery is being made."""
        return {name: json.loads(value) for name, value in self._connection.execute("SELECT name, value FROM settings")}

    def update_settings(self, settings: Mapping[str, Any]) -> None:
        rows = [(name, json.dumps(value)) for name, value in settings.items()]
        self._connection.executemany("INSERT OR REPLACE INTO settings VALUES (?, ?)", rows)

    def counts(self) -> dict[str, int]:
        """The number of templates under each ID."""
        return dict(self._connection.execute("SELECT id, count(*) FROM templates GROUP BY id ORDER BY id"))

    def add(self, eye_id: str, templates: Iterable[Template]) -> None:
        rows = [(eye_id, *template) for template in templates]
        self._connection.executemany("INSERT INTO templates (id, summary, detail) VALUES (?, ?, ?)", rows)

    def remove(self, eye_id: str) -> None:
        self._connection.execute("DELETE FROM templates WHERE id = ?", [eye_id])

    def clear(self) -> None:
        """Erase every template and setting."""
        self._connection.execute("DELETE FROM templates")
        self._connection.execute("DELETE FROM settings")

    def templates(self, eye_id: str) -> list[Template]:
        rows = self._connection.execute("SELECT summary, detail FROM templates WHERE id = ? ORDER BY number", [eye_id])
        return [Template(*row) for row in rows]

    def template(self, number: int) -> Template:
        return Template(
            *self._connection.execute("SELECT summary, detail FROM templates WHERE number = ?", [number]).fetchone()
        )

    def summaries(self) -> list[tuple[int, str, bytes]]:
        """Every template's number, ID and summary."""
        return self._connection.execute("SELECT number, id, summary FROM templates").fetchall()

    def revision(self) -> tuple[int, int | None]:
        """Changes whenever the set of templates does."""
        return self._connection.execute("SELECT count(*), max(number) FROM templates").fetchone()


@contextmanager
def transaction(path: Path, create: bool = False, write: bool = False, erase: bool = False) -> Iterator[Store]:
    """All of the block's changes reach the disk, or none. Writers take turns. `erase` wipes deleted rows."""
    if create:
        path.parent.mkdir(parents=True, exist_ok=True)
        # SQLite would make the file readable by all. Its journal inherits this mode.
        if not path.exists():
            os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
    elif not path.is_file():
        raise NoGallery(f"{path}: no such gallery")
    try:
        with closing(sqlite3.connect(path.absolute(), timeout=_PATIENCE, isolation_level=None)) as connection:
            connection.execute("PRAGMA secure_delete = ON")
            connection.execute("PRAGMA trusted_schema = OFF")
            connection.execute("BEGIN IMMEDIATE" if write or create or erase else "BEGIN")
            _check_format(connection, path, create)
            yield Store(connection)
            connection.execute("COMMIT")
            if erase:
                # Deleting zeroes a row, but not the copies left in spare space when SQLite last moved it.
                connection.execute("VACUUM")
    except sqlite3.OperationalError as error:
        raise InputError(f"{path}: cannot use the gallery: {error}") from None
    except (sqlite3.DatabaseError, json.JSONDecodeError) as error:
        raise InputError(f"{path}: not a gallery, or a damaged one ({error})") from None


def _check_format(connection: sqlite3.Connection, path: Path, create: bool) -> None:
    application, version, tables = connection.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_schema) FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if not tables and not application:
        if not create:
            raise NoGallery(f"{path}: no such gallery")
        path.chmod(0o600)  # an empty file that someone else made
        for statement in _SCHEMA:
            connection.execute(statement)
    elif application != _APPLICATION_ID:
        raise InputError(f"{path}: not a gallery, but another program's database")
    elif version > FORMAT:
        raise InputError(f"{path}: gallery format {version} needs a newer sclera_keras")
