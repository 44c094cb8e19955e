"""A gallery in a PostgreSQL database, which many machines may share. It needs the `postgres` extra."""

import json
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from sclera_keras.errors import DamagedFile, GalleryUnavailable, InputError, NoGallery, check_format, require
from sclera_keras.recogniser.gallery.stores import store
from sclera_keras.recogniser.gallery.stores.rows import Row
from sclera_keras.recogniser.gallery.stores.store import FORMAT, LOCK_TIMEOUT, Execute, LoggedStore

if TYPE_CHECKING:
    from sclera_keras.recogniser.gallery.stores.connections import Connection

LONG_TIMEOUT = 600  # seconds for a statement on every row, and for work between two statements, such as a rekey's
_WRITERS_LOCK = int.from_bytes(b"SCLK")
_DURABLE = "SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'"
_SUMMARY_BATCH = 5000
MALFORMED_URL = (
    "a gallery's URL is postgresql://user:password@host:port/database, with any @, / or ? in a password percent-encoded"
)
_HOSTS = r"(?:\[[^\]@]*\]|[^\[:@/?]|:\d*(?![^,/?]))*"  # a port that is no number may be a misplaced password
_URL = re.compile(rf"(postgres(?:ql)?://)(?:([^:@/?]*)(?::[^@/?]*)?@)?({_HOSTS}(?:/[^@?]*)?)(?:\?[^@]*)?")
_ENROLMENTS = "CREATE TABLE enrolments (number bigint PRIMARY KEY, enrolled_at text, side text NOT NULL)"
_TABLES = (
    "CREATE TABLE format (version integer NOT NULL)",
    f"INSERT INTO format VALUES ({FORMAT})",
    "CREATE TABLE settings (name text PRIMARY KEY, value text NOT NULL)",
    'CREATE TABLE templates (number bigint PRIMARY KEY, id text COLLATE "C" NOT NULL, fingerprint text NOT NULL,'
    " detail bytea NOT NULL)",
    "CREATE INDEX ON templates (id)",
    "CREATE TABLE summaries (number bigint PRIMARY KEY, summary bytea NOT NULL)",
    "CREATE TABLE changes (sequence bigint PRIMARY KEY, token bigint NOT NULL, highest bigint NOT NULL,"
    " ids bigint NOT NULL)",
    "CREATE TABLE removals (number bigint PRIMARY KEY, sequence bigint NOT NULL)",
    _ENROLMENTS,
)


@dataclass(frozen=True, repr=False)
class Database:
    """A database's URL, which prints without its password and options. A malformed one raises `InputError`."""

    url: str

    def __post_init__(self) -> None:
        if not _URL.fullmatch(self.url):
            raise InputError(MALFORMED_URL)

    def __repr__(self) -> str:
        parts = _URL.fullmatch(self.url)
        assert parts
        scheme, user, place = parts.groups()
        return f"{scheme}{user}@{place}" if user else scheme + place


class PostgresStore(LoggedStore):
    """Its tables are in the schema `sclera_keras`."""

    def __init__(self, connection: "Connection") -> None:
        super().__init__(lambda text, values=None: connection.execute(text.replace("?", "%s"), values, binary=True))
        self._connection = connection

    def counts(self) -> dict[str, int]:
        with self._connection.allowing_silence(LONG_TIMEOUT):
            return super().counts()

    def clear(self) -> None:
        with self._connection.allowing_silence(LONG_TIMEOUT):
            super().clear()

    def add_enrolments_table(self) -> None:
        self.execute(_ENROLMENTS)
        self.execute("UPDATE format SET version = 3")
        self.format = 3

    def _read_format(self) -> int:
        return self.execute("SELECT max(version) FROM format").fetchone()[0]

    def _stored_summaries(self, after: int) -> Iterator[Sequence[tuple[int, bytes]]]:
        statement = "SELECT number, summary FROM summaries WHERE number > ? ORDER BY number LIMIT ?"
        while batch := self.execute(statement, [after, _SUMMARY_BATCH]).fetchall():
            yield batch
            after = batch[-1][0]

    def _insert(self, rows: Mapping[int, Row]) -> None:
        columns: dict[str, list[tuple[object, ...]]] = {
            "templates": [(number, row.id, row.fingerprint, row.template.detail) for number, row in rows.items()],
            "summaries": [(number, row.template.summary) for number, row in rows.items()],
            "enrolments": [(number, row.enrolled_at, row.side) for number, row in rows.items()],
        }
        for table in self._row_tables():
            with self._connection.cursor() as cursor, cursor.copy(f"COPY {table} FROM STDIN") as copy:
                for values in columns[table]:
                    copy.write_row(values)

    def _erase(self, number: int) -> None:
        for table in self._row_tables():
            self.execute(f"DELETE FROM {table} WHERE number = ?", [number])


@contextmanager
def transaction(database: Database, create: bool, write: bool) -> Iterator[PostgresStore]:
    """See `stores.transaction`."""
    with _connected(database) as connection:
        if write or create:
            _begin_writing(connection)
        else:  # a reader sees one moment, and waits for nobody
            connection.execute(f"BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; {_local_settings()}")
        opened = PostgresStore(connection)
        _check_or_create_schema(opened, database, create)
        yield opened
        connection.execute("COMMIT")


@contextmanager
def side_table(database: Database, name: str, columns: str) -> Iterator[Execute]:
    """See `stores.side_table`. Each statement commits by itself, so a frozen client never holds a lock."""
    with _connected(database) as connection:
        from psycopg.errors import DuplicateObject, DuplicateTable, UniqueViolation

        execute = partial(_execute_alone, connection, "SET LOCAL synchronous_commit TO off")
        if not _has_table(connection, name):  # asked first, for a role that may not create tables
            with suppress(DuplicateObject, DuplicateTable, UniqueViolation):  # another server was first
                execute(f"CREATE TABLE {name} ({columns})")
        yield execute


def has_side_table(database: Database, name: str) -> bool:
    """See `stores.has_side_table`."""
    with _connected(database) as connection:
        return _has_table(connection, name)


def erase_side_rows(database: Database, name: str, condition: str, values: Sequence[object]) -> None:
    """See `stores.erase_side_rows`."""
    with _connected(database) as connection:
        if _has_table(connection, name):
            _execute_alone(connection, _DURABLE, f"DELETE FROM {name} WHERE {condition}", values)


@contextmanager
def pooled(database: Database, size: int) -> Iterator[None]:
    """See `stores.pooled`."""
    from sclera_keras.recogniser.gallery.stores import connections

    with connections.pooled(database.url, size):
        yield


@contextmanager
def _connected(database: Database) -> Iterator["Connection"]:
    """A connection, with psycopg's errors turned into ours."""
    require("psycopg", "postgres")
    require("psycopg_pool", "postgres")
    import psycopg

    from sclera_keras.recogniser.gallery.stores.connections import connect

    try:
        psycopg.conninfo.conninfo_to_dict(database.url)
    except (psycopg.ProgrammingError, UnicodeError):  # whose message may quote the password
        raise InputError(MALFORMED_URL) from None
    try:
        with connect(database.url) as connection:
            yield connection
    except (psycopg.errors.UndefinedTable, psycopg.errors.UndefinedColumn, json.JSONDecodeError) as error:
        raise DamagedFile(f"{database}: not a gallery, or a damaged one ({_first_line(error)})") from None
    except psycopg.Error as error:
        raise GalleryUnavailable(f"{database}: cannot use the gallery: {_first_line(error)}") from None


def _local_settings() -> str:
    """For one transaction only, so that they hold behind a pooler such as PgBouncer."""
    settings = {
        "search_path": "sclera_keras",
        "lock_timeout": f"{min(store.ANSWER_TIMEOUT / 2, LOCK_TIMEOUT)}s",
        "idle_in_transaction_session_timeout": f"{LONG_TIMEOUT}s",  # frees the locks of a client that is frozen
        "tcp_keepalives_idle": 10,  # and these, sooner, of one whose machine has gone
        "tcp_keepalives_interval": 5,
        "tcp_keepalives_count": 4,
    }
    return "; ".join(f"SET LOCAL {name} TO '{value}'" for name, value in settings.items())


def _begin_writing(connection: "Connection") -> None:
    """Wait for the writers' lock in short turns, so that a long wait is not mistaken for a silent server."""
    from psycopg.errors import LockNotAvailable

    deadline = time.monotonic() + LOCK_TIMEOUT
    while True:
        # READ COMMITTED, since a writer must see what the one before it left.
        connection.execute(f"BEGIN ISOLATION LEVEL READ COMMITTED; {_local_settings()}; {_DURABLE}")
        try:
            connection.execute("SELECT pg_advisory_xact_lock(%s)", [_WRITERS_LOCK])
            return
        except LockNotAvailable:
            if time.monotonic() >= deadline:
                raise
            connection.execute("ROLLBACK")


def _execute_alone(connection: "Connection", setting: str, text: str, values: Sequence[object] = ()) -> Any:
    """Send a statement and its settings as one message, which the server commits without waiting for the client."""
    from psycopg import ClientCursor

    cursor = ClientCursor(connection).execute(f"{_local_settings()}; {setting}; {text.replace('?', '%s')}", values)
    while cursor.nextset():
        pass
    return cursor


def _has_table(connection: "Connection", name: str) -> bool:
    statement = "SELECT 1 FROM pg_tables WHERE schemaname = 'sclera_keras' AND tablename = %s"
    return bool(connection.execute(statement, [name]).fetchone())


def _check_or_create_schema(opened: PostgresStore, database: Database, create: bool) -> None:
    # Not `to_regclass`, whose cache may be from before the writer that we waited for.
    if opened.execute("SELECT 1 FROM pg_tables WHERE schemaname = 'sclera_keras'").fetchone():
        opened.execute("SELECT 1 FROM sclera_keras.format")  # says so if this user may not read it
        check_format(database, "gallery", opened.format, FORMAT)
        return
    if not create:
        raise NoGallery(f"{database}: no such gallery")
    # `IF NOT EXISTS` would need the right to create a schema, even where there is one.
    if not opened.execute("SELECT 1 FROM pg_namespace WHERE nspname = 'sclera_keras'").fetchone():
        opened.execute("CREATE SCHEMA sclera_keras")
    for statement in _TABLES:
        opened.execute(statement)


def _first_line(error: Exception) -> str:
    """Later lines may quote a row."""
    return " ".join(str(error).partition("\n")[0].split())
