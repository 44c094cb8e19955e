"""`sclera-keras serve` in a process of its own, on loopback, for tests and benchmarks."""

import os
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

ADMIN_TOKEN = "an-admin-token-for-tests"
VERIFY_TOKEN = "a-verify-token-for-tests"
TOKENS = {"SCLERA_KERAS_ADMIN_TOKEN": ADMIN_TOKEN, "SCLERA_KERAS_VERIFY_TOKEN": VERIFY_TOKEN}


class Served(NamedTuple):
    """A `process` that answers at the `link` that it printed."""

    process: subprocess.Popen[str]
    link: str

    @property
    def url(self) -> str:
        """With no token, and no slash at its end."""
        return self.link.partition("#")[0].rstrip("/")


@contextmanager
def serving(*arguments: object, log: Path, variables: Mapping[str, str] = TOKENS) -> Iterator[Served]:
    """Start it with these `arguments` and environment `variables`, with its standard error in `log`."""
    command = [sys.executable, "-m", "sclera_keras", "serve", "--port", "0", *map(str, arguments)]
    environment = {name: value for name, value in os.environ.items() if name not in TOKENS} | dict(variables)
    with (
        log.open("a") as errors,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, text=True, env=environment) as process,
    ):
        try:
            assert process.stdout
            if not (line := process.stdout.readline()):
                raise RuntimeError(log.read_text())
            yield Served(process, line.split()[-1])
        finally:
            process.kill()
