"""Connections to PostgreSQL, on which no wait is endless."""

import os
import time
from collections.abc import Generator, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from typing import Any

import psycopg
from psycopg_pool import ConnectionPool

from sclera_keras.recogniser.gallery.stores import store

# libpq's options, where the URL does not set them.
_KEEPALIVES = {"keepalives_idle": 10, "keepalives_interval": 5, "keepalives_count": 4, "tcp_user_timeout": 30_000}
_OPTIONS: dict[str, Any] = {"autocommit": True, "prepare_threshold": None, "client_encoding": "utf8"}

# By process too, since a forked child must not use its parent's sockets.
_pools: dict[tuple[int, str], ConnectionPool["Connection"]] = {}


class Connection(psycopg.Connection):
    """Closes when the server stays silent. Keepalives miss a stopped back end, whose kernel still answers them."""

    _silence: float | None = None

    @contextmanager
    def allowing_silence(self, seconds: float) -> Iterator[None]:
        """Use another limit than `ANSWER_TIMEOUT` within a block."""
        self._silence = seconds
        try:
            yield
        finally:
            self._silence = None

    def wait(self, gen: Any, *args: Any, **kwargs: Any) -> Any:
        """psycopg passes every exchange with the server through here."""
        seconds = self._silence or store.ANSWER_TIMEOUT
        try:
            return super().wait(_until_silent(gen, seconds), *args, **kwargs)
        except TimeoutError:
            self.close()
            raise psycopg.OperationalError(f"the server gave no answer in {seconds:g} s") from None


def _until_silent(exchange: Generator[Any, Any, Any], seconds: float) -> Generator[Any, Any, Any]:
    """psycopg resumes an exchange when its socket is ready, and otherwise ten times a second with a false value."""
    last_heard = time.monotonic()
    try:
        wanted = next(exchange)
        while time.monotonic() - last_heard < seconds:
            ready = yield wanted
            wanted = exchange.send(ready)
            if ready:
                last_heard = time.monotonic()
    except StopIteration as finished:
        return finished.value
    raise TimeoutError


def connect(url: str) -> AbstractContextManager[Connection]:
    """A connection for one block: from this process's pool if it has one, and otherwise a new one."""
    pool = _pools.get((os.getpid(), url))
    return pool.connection() if pool else closing(Connection.connect(_with_limits(url), **_OPTIONS))


@contextmanager
def pooled(url: str, size: int) -> Iterator[None]:
    """Within the block, `connect` shares up to `size` open connections."""

    def check(connection: Connection) -> None:
        try:
            with connection.allowing_silence(store.ANSWER_TIMEOUT / 5):
                pool.check_connection(connection)
        except psycopg.Error:
            pool.drain()  # the others are probably lost too, and the pool would pause after trying each
            raise

    pool = ConnectionPool(
        _with_limits(url),
        connection_class=Connection,
        kwargs=_OPTIONS,
        min_size=1,
        max_size=size,
        open=True,
        check=check,
        timeout=store.ANSWER_TIMEOUT / 2,
        reconnect_timeout=store.ANSWER_TIMEOUT / 5,  # its pauses double, and would outlast the outage
    )
    key = (os.getpid(), url)
    _pools[key] = pool
    try:
        yield
    finally:
        _pools.pop(key, None)
        pool.close(timeout=1)


def _with_limits(url: str) -> str:
    limits = _KEEPALIVES | {"connect_timeout": os.environ.get("PGCONNECT_TIMEOUT", round(store.ANSWER_TIMEOUT))}
    return psycopg.conninfo.make_conninfo("", **limits | psycopg.conninfo.conninfo_to_dict(url))
