"""A gallery in a PostgreSQL database, which many machines may share. It needs the `postgres` extra."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from sclera_keras.errors import DamagedFile, GalleryUnavailable, InputError, NoGallery, check_format, require
from sclera_keras.recogniser.gallery.stores.store import FORMAT, LOCK_TIMEOUT, Execute, LoggedStore, Row

if TYPE_CHECKING:
    import psycopg

_CONNECT_TIMEOUT = 10  # seconds
_SILENCE_MS = 30_000  # after which a server that acknowledges nothing is taken to have gone
_WRITERS_LOCK = int.from_bytes(b"SCLK")
_SIDE_TABLES_LOCK = _WRITERS_LOCK + 1
_SUMMARY_BATCH = 5000
_MALFORMED = (
    "a gallery's URL is postgresql://user:password@host:port/database, with any @, / or ? in a password percent-encoded"
)
_URL = re.compile(r"(postgres(?:ql)?://)(?:([^:@/?]*)(?::[^@/?]*)?@)?([^@?]*)(?:\?[^@]*)?")
_SCHEMA = (
    "CREATE SCHEMA IF NOT EXISTS sclera_keras",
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
)


@dataclass(frozen=True, repr=False)
class Database:
    """A database's URL, which prints without its password and options.

    Raises:
        InputError: It is malformed. The message does not repeat it.
    """

    url: str

    def __post_init__(self) -> None:
        if not _URL.fullmatch(self.url):
            raise InputError(_MALFORMED)

    def __repr__(self) -> str:
        parts = _URL.fullmatch(self.url)
        assert parts
        scheme, user, place = parts.groups()
        return f"{scheme}{user}@{place}" if user else scheme + place


class PostgresStore(LoggedStore):
    """Its tables are in the schema `sclera_keras`."""

    def __init__(self, connection: "psycopg.Connection") -> None:
        super().__init__(_execute_on(connection))
        self._connection = connection

    @property
    def format(self) -> int:
        return self.execute("SELECT max(version) FROM format").fetchone()[0]

    def summaries_after(self, number: int) -> Iterator[Sequence[tuple[int, bytes]]]:
        statement = "SELECT number, summary FROM summaries WHERE number > ? ORDER BY number LIMIT ?"
        while batch := self.execute(statement, [number, _SUMMARY_BATCH]).fetchall():
            yield batch
            number = batch[-1][0]

    def _insert(self, rows: Sequence[tuple[int, Row]]) -> None:
        with self._connection.cursor() as cursor:
            with cursor.copy("COPY templates FROM STDIN") as copy:
                for number, row in rows:
                    copy.write_row((number, row.id, row.fingerprint, row.template.detail))
            with cursor.copy("COPY summaries FROM STDIN") as copy:
                for number, row in rows:
                    copy.write_row((number, row.template.summary))

    def _erase(self, number: int) -> None:
        for table in ("templates", "summaries"):
            self.execute(f"DELETE FROM {table} WHERE number = ?", [number])


@contextmanager
def transaction(database: Database, create: bool, write: bool) -> Iterator[PostgresStore]:
    """See `stores.transaction`. Each has a connection of its own, so one that was lost costs only its own call."""
    with _transaction(database, _WRITERS_LOCK if write or create else None) as connection:
        store = PostgresStore(connection)
        _check_or_create_schema(store, database, create)
        yield store


@contextmanager
def side_table(database: Database, name: str, columns: str) -> Iterator[Execute]:
    """See `stores.side_table`."""
    with _transaction(database, _SIDE_TABLES_LOCK) as connection:
        connection.execute("SET LOCAL synchronous_commit TO off")
        # Asked first, so that a user who may not create tables can use one that is there.
        statement = "SELECT 1 FROM pg_tables WHERE schemaname = 'sclera_keras' AND tablename = %s"
        if not connection.execute(statement, [name]).fetchone():
            connection.execute(f"CREATE TABLE {name} ({columns})")
        yield _execute_on(connection)


def erase_side_rows(database: Database, name: str, condition: str, values: Sequence[object]) -> None:
    """See `stores.erase_side_rows`."""
    with _transaction(database, _SIDE_TABLES_LOCK) as connection:
        execute = _execute_on(connection)
        if execute("SELECT 1 FROM pg_tables WHERE schemaname = 'sclera_keras' AND tablename = ?", [name]).fetchone():
            execute(f"DELETE FROM {name} WHERE {condition}", values)


def _execute_on(connection: "psycopg.Connection") -> Execute:
    return lambda text, values=None: connection.execute(text.replace("?", "%s"), values, binary=True)


@contextmanager
def _transaction(database: Database, lock: int | None) -> Iterator["psycopg.Connection"]:
    """Writers name the `lock` by which they take turns."""
    require("psycopg", "postgres")
    import psycopg

    try:
        with closing(_connect(database)) as connection:
            # A writer must see what the one before it left. A reader sees one moment, and waits for nobody.
            isolation = "READ COMMITTED" if lock else "REPEATABLE READ READ ONLY"
            connection.execute(
                f"BEGIN ISOLATION LEVEL {isolation}; SET LOCAL search_path TO sclera_keras;"
                f" SET LOCAL lock_timeout TO '{LOCK_TIMEOUT}s'"
            )
            if lock:
                connection.execute("SELECT pg_advisory_xact_lock(%s)", [lock])
            yield connection
            connection.execute("COMMIT")
    except (psycopg.errors.UndefinedTable, psycopg.errors.UndefinedColumn, json.JSONDecodeError) as error:
        raise DamagedFile(f"{database}: not a gallery, or a damaged one ({_first_line(error)})") from None
    except psycopg.Error as error:
        raise GalleryUnavailable(f"{database}: cannot use the gallery: {_first_line(error)}") from None


def _connect(database: Database) -> "psycopg.Connection":
    import psycopg

    try:
        options = psycopg.conninfo.conninfo_to_dict(database.url)
    except (psycopg.ProgrammingError, UnicodeError):  # whose message may quote the password
        raise InputError(_MALFORMED) from None
    options.setdefault("connect_timeout", os.environ.get("PGCONNECT_TIMEOUT", _CONNECT_TIMEOUT))
    options.setdefault("tcp_user_timeout", _SILENCE_MS)
    options["client_encoding"] = "utf8"
    return psycopg.connect(psycopg.conninfo.make_conninfo(**options), autocommit=True, prepare_threshold=None)  # type: ignore[arg-type]


def _check_or_create_schema(store: PostgresStore, database: Database, create: bool) -> None:
    # Not `to_regclass`, whose cache may be from before the writer that we waited for.
    if store.execute("SELECT 1 FROM pg_tables WHERE schemaname = 'sclera_keras'").fetchone():
        store.execute("SELECT 1 FROM sclera_keras.format")  # says so if this user may not read it
        check_format(database, "gallery", store.format, FORMAT)
    elif create:
        for statement in _SCHEMA:
            store.execute(statement)
    else:
        raise NoGallery(f"{database}: no such gallery")


def _first_line(error: Exception) -> str:
    """Later lines may quote a row."""
    return " ".join(str(error).partition("\n")[0].split())
