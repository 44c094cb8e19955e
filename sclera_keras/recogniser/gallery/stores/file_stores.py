"""The tables of a gallery's SQLite file, in each format."""

import sqlite3
import zlib
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence

from sclera_keras.recogniser.gallery.stores.rows import Row
from sclera_keras.recogniser.gallery.stores.store import BATCH, LoggedStore, Store, among
from sclera_keras.traits import Template

_BUCKETS = 2**14  # many IDs share each, so it names none
_TEMPLATES = (
    "CREATE TABLE templates (number INTEGER PRIMARY KEY, bucket INTEGER NOT NULL, id TEXT NOT NULL,"
    " fingerprint TEXT NOT NULL, detail BLOB NOT NULL) STRICT",
    "CREATE INDEX templates_by_bucket ON templates (bucket)",
    "CREATE TABLE summaries (number INTEGER PRIMARY KEY, summary BLOB NOT NULL) STRICT",
)
_LOG = (
    "CREATE TABLE changes (sequence INTEGER PRIMARY KEY, token INTEGER NOT NULL, highest INTEGER NOT NULL,"
    " ids INTEGER NOT NULL) STRICT",
    "CREATE TABLE removals (number INTEGER PRIMARY KEY, sequence INTEGER NOT NULL) STRICT",
)
_ENROLMENTS = "CREATE TABLE enrolments (number INTEGER PRIMARY KEY, enrolled_at TEXT, side TEXT NOT NULL) STRICT"
TABLES = ("CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL) STRICT", *_TEMPLATES, *_LOG, _ENROLMENTS)


class FileStore(Store):
    """A gallery's file, in any format. `file_state` changes whenever the file does."""

    def __init__(self, connection: sqlite3.Connection, file_state: Hashable = None) -> None:
        super().__init__(connection.execute)
        self.connection = connection
        # Deleting a row zeroes it, but not the copies that SQLite left in spare space whenever it moved the row.
        self.needs_rebuilding = False
        self._file_state = file_state

    def _read_format(self) -> int:
        return self.execute("PRAGMA user_version").fetchone()[0]

    def _in_batches(self, table: str, after: int) -> Iterator[Sequence[tuple[int, bytes]]]:
        statement = f"SELECT number, summary FROM {table} WHERE {self._IN_USE} AND number > ? ORDER BY number"
        cursor = self.execute(statement, [after])
        return iter(lambda: cursor.fetchmany(BATCH), [])


class FirstFileStore(FileStore):
    """Format 1, which has one table of templates."""

    def is_empty(self) -> bool:
        return self.execute("SELECT 1 FROM templates LIMIT 1").fetchone() is None

    def id_count(self) -> int:
        return self.execute("SELECT count(DISTINCT id) FROM templates").fetchone()[0]

    def template_count(self) -> int:
        return self.execute("SELECT count(*) FROM templates").fetchone()[0]

    def add_rows(self, rows: Iterable[Row], new_ids: int) -> None:
        values = ((row.id, row.template.summary, row.template.detail) for row in rows)
        self.connection.executemany("INSERT INTO templates (id, summary, detail) VALUES (?, ?, ?)", values)

    def remove(self, eye_id: str, only: Sequence[int] | None = None) -> None:
        for number in self.numbers_of(eye_id):
            if only is None or number in only:
                self.execute("DELETE FROM templates WHERE number = ?", [number])
                self.needs_rebuilding = True

    def clear(self) -> None:
        self.execute("DELETE FROM templates")
        self.execute("DELETE FROM settings")
        self.needs_rebuilding = True

    def revision(self) -> Hashable:
        # AUTOINCREMENT never gives a number twice, so the count and the highest number tell of any change.
        return self._file_state, self.execute("SELECT count(*), max(number) FROM templates").fetchone()

    def in_format_2(self) -> "LoggedFileStore":
        """Move the rows to format 2's tables. The store that this returns takes this one's place."""
        ids = self.id_count()
        self.execute("ALTER TABLE templates RENAME TO earlier")
        for statement in (*_TEMPLATES, *_LOG, "PRAGMA user_version = 2"):
            self.execute(statement)

        def taken() -> Iterator[dict[int, Row]]:
            for numbers in self._number_batches("earlier"):
                batch = self._stored_rows(among(numbers), numbers, "earlier")
                self.execute(f"DELETE FROM earlier WHERE {among(numbers)}", numbers)  # the new rows take their room
                yield batch

        later = LoggedFileStore(self.connection)
        later.add_batches(taken(), ids)
        self.execute("DROP TABLE earlier")
        return later

    def _stored_rows(self, condition: str, values: Sequence[object], table: str = "templates") -> dict[int, Row]:
        fingerprint = self.settings().get("fingerprint", "")
        found = sorted(self.execute(f"SELECT number, id, summary, detail FROM {table} WHERE {condition}", values))
        return {number: Row(eye_id, Template(*parts), fingerprint) for number, eye_id, *parts in found}

    def _stored_summaries(self, after: int) -> Iterator[Sequence[tuple[int, bytes]]]:
        return self._in_batches("templates", after)


class LoggedFileStore(FileStore, LoggedStore):
    """Formats 2 and 3, in which a removal leaves no copy, and so needs no rebuilding.

    SQLite moves no row of a table that is only appended to. So a row is overwritten where it lies, at the same length,
    and stays as a blank. An index does move its entries, so it holds a bucket in place of the ID.
    """

    _OF_ID = "bucket = ? AND id = ?"
    _IN_USE = "number NOT IN (SELECT number FROM removals)"

    def clear(self) -> None:
        super().clear()
        self.needs_rebuilding = True

    def add_enrolments_table(self) -> None:
        self.execute(_ENROLMENTS)
        self.execute("PRAGMA user_version = 3")
        self.format = 3

    def _stored_summaries(self, after: int) -> Iterator[Sequence[tuple[int, bytes]]]:
        return self._in_batches("summaries", after)

    def _keys_of(self, eye_id: str) -> list[object]:
        return [zlib.crc32(eye_id.encode()) % _BUCKETS, eye_id]

    def _insert(self, rows: Mapping[int, Row]) -> None:
        for number, row in rows.items():
            values = [number, *self._keys_of(row.id), row.fingerprint, row.template.detail]
            self.execute("INSERT INTO templates VALUES (?, ?, ?, ?, ?)", values)
            self.execute("INSERT INTO summaries VALUES (?, ?)", [number, row.template.summary])
            if self.format > 2:
                self.execute("INSERT INTO enrolments VALUES (?, ?, ?)", [number, row.enrolled_at, row.side])

    def _erase(self, number: int) -> None:
        blanks = {
            "templates": f"{_spaces_for('id')}, detail = zeroblob(length(detail))",
            "summaries": "summary = zeroblob(length(summary))",
            "enrolments": f"{_spaces_for('enrolled_at')}, {_spaces_for('side')}",
        }
        for table in self._row_tables():
            self.execute(f"UPDATE {table} SET {blanks[table]} WHERE number = ?", [number])

    def _take_rows(self, prefix: str = "earlier_") -> Iterator[dict[int, Row]]:
        """New tables take their place. Dropping the old ones zeroes every page of them, without VACUUM's memory."""
        self.execute("DROP INDEX templates_by_bucket")
        for table in self._row_tables():
            self.execute(f"ALTER TABLE {table} RENAME TO {prefix}{table}")
        for statement in (*_TEMPLATES, _ENROLMENTS):
            self.execute(statement)
        yield from super()._take_rows(prefix)
        for table in self._row_tables():
            self.execute(f"DROP TABLE {prefix}{table}")


def _spaces_for(column: str) -> str:
    """Sets a column of text to as many spaces as it has bytes. An empty or null one stays as it is."""
    return f"{column} = iif({column} > '', printf('%.*c', length(CAST({column} AS BLOB)), ' '), {column})"
