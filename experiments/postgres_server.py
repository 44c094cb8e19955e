"""A PostgreSQL server of one's own, on loopback, for tests and benchmarks."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import psycopg

_USER = "sclera"


def programs() -> Path | None:
    """The folder that holds `initdb` and `pg_ctl`: on the path, or where Debian puts them."""
    found = shutil.which("initdb") or max(map(str, Path("/usr/lib/postgresql").glob("*/bin/initdb")), default=None)
    return Path(found).resolve().parent if found else None


class Server:
    """A server with its files in `folder`. It takes no connection without its `password`."""

    def __init__(self, folder: Path) -> None:
        self.password = secrets.token_hex(8)
        self._folder = folder
        self._databases = count()
        self._owner = "nobody" if os.geteuid() == 0 else None  # PostgreSQL will not run as root
        with socket.create_server(("127.0.0.1", 0)) as free:
            self._port = free.getsockname()[1]
        (folder / "password").write_text(self.password)
        if self._owner:
            shutil.chown(folder, self._owner)
        self._run(
            "initdb", "--username", _USER, "--pwfile", "password", "--auth", "scram-sha-256", "--encoding", "UTF8"
        )

    def start(self) -> None:
        """Returns once it takes connections."""
        options = f"-p {self._port} -c listen_addresses=127.0.0.1 -c unix_socket_directories=''"
        self._run("pg_ctl", "start", "--wait", "--log", "log", "--options", options)

    def crash(self) -> None:
        """Stop it with no warning to its clients and no checkpoint, so that it must recover."""
        self._run("pg_ctl", "stop", "--wait", "--mode", "immediate")

    def new_database(self) -> str:
        """The URL of an empty one."""
        name = f"gallery{next(self._databases)}"
        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self._url(name)

    def _url(self, database: str) -> str:
        return f"postgresql://{_USER}:{self.password}@127.0.0.1:{self._port}/{database}"

    def _run(self, program: str, *arguments: str) -> None:
        folder = programs()
        if folder is None:
            raise SystemExit("PostgreSQL is not installed: see docs/postgres.md.")
        command = [str(folder / program), "--pgdata", "data", *arguments]
        subprocess.run(command, cwd=self._folder, user=self._owner, check=True, capture_output=True)


@contextmanager
def running() -> Iterator[Server]:
    """A new server, which is deleted afterwards."""
    with tempfile.TemporaryDirectory() as folder:
        server = Server(Path(folder))
        server.start()
        try:
            yield server
        finally:
            server.crash()
