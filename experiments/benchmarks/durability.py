"""Kills writers, runs many at once and crashes PostgreSQL, and checks that nothing confirmed is lost. It forks."""

import argparse
import multiprocessing
import random
import tempfile
import time
import warnings
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from multiprocessing.connection import Connection
from pathlib import Path

import numpy as np

from experiments import postgres_server
from experiments.benchmarks.faults import expect
from experiments.benchmarks.interruptions import OPERATIONS, interrupt
from sclera_keras import Gallery
from sclera_keras.errors import GalleryUnavailable, InputWarning
from sclera_keras.protection.bsif import Periocular

PROCESSES = multiprocessing.get_context("fork")
_EACH = 2  # templates in an enrolment
_REMOVED_ONE_IN = 3


def _samples(eye_id: str) -> list[Periocular]:
    rng = np.random.default_rng(list(eye_id.encode()))
    return [Periocular(features, "random") for features in rng.random((_EACH, 2000), np.float32)]


def _write(gallery: str, name: str, changes: int | None, log: Connection) -> None:
    """Says what it is about to do, and then that it is done. If the server has gone, it goes on to the next ID."""
    for number in count() if changes is None else range(changes):
        eye_id = f"{name}.{number}"
        samples = _samples(eye_id)
        try:
            log.send((eye_id, "enrolling"))
            Gallery(gallery).enroll(eye_id, *samples)
            log.send((eye_id, "enrolled"))
            if number % _REMOVED_ONE_IN == 0:
                log.send((eye_id, "removing"))
                Gallery(gallery).remove(eye_id)
                log.send((eye_id, "removed"))
        except GalleryUnavailable:
            time.sleep(0.1)


class Writer:
    """A process that changes a `gallery`, under IDs that begin with its `name`: so many `changes`, or without end."""

    def __init__(self, gallery: str, name: str, changes: int | None = None) -> None:
        self._log, their_end = PROCESSES.Pipe(duplex=False)
        self.process = PROCESSES.Process(target=_write, args=(gallery, name, changes, their_end), daemon=True)
        self.process.start()
        their_end.close()

    def kill_after(self, seconds: float) -> None:
        """Counted from its first write."""
        self._log.poll(None)
        time.sleep(seconds)
        self.process.kill()

    def states(self) -> dict[str, str]:
        """Wait for its end, and give the last that it said of each ID."""
        said: dict[str, str] = {}
        with suppress(EOFError):
            while True:
                said.update([self._log.recv()])
        self.process.join()
        expect(self.process.exitcode in (0, -9), f"a writer ended with status {self.process.exitcode}")
        return said


def check(location: str, states: dict[str, str]) -> int:
    """Check a gallery at a `location` against what its writers said in `states`. Returns how many were confirmed."""
    gallery = Gallery(location)
    held = gallery.ids()
    expect(set(held) <= set(states) and len(held) == gallery.id_count(), "the IDs are miscounted")
    for eye_id, state in states.items():
        expect(state != "enrolled" or eye_id in held, f"{eye_id} was confirmed, and is lost")
        expect(state != "removed" or eye_id not in held, f"{eye_id} was removed, and is back")
        if eye_id in held:
            stored = [template.summary for template in gallery.templates(eye_id)]
            expect(stored == [each.features.tobytes() for each in _samples(eye_id)], f"{eye_id} is half written")
    return sum(state in ("enrolled", "removed") for state in states.values())


def kills(gallery: str, wanted: int) -> str:
    """Kill writers to a new `gallery` until the `wanted` number have died in the middle of a call that writes."""
    began = time.monotonic()
    states = Writer(gallery, "undisturbed", changes=3).states()
    seconds = time.monotonic() - began
    names = count()
    during_writes = 0
    while during_writes < wanted:
        writer = Writer(gallery, str(next(names)))
        writer.kill_after(random.uniform(0, seconds))
        said = writer.states()
        during_writes += list(said.values())[-1] in ("enrolling", "removing")
        states |= said
    return f"{during_writes} kills during writes: all {check(gallery, states)} confirmed changes kept"


def at_once(gallery: str, writers: int, each: int) -> str:
    """So many `writers` begin on a `gallery` that does not exist yet, and make `each` enrolments."""
    running = [Writer(gallery, str(number), each) for number in range(writers)]
    confirmed = check(gallery, {eye_id: state for writer in running for eye_id, state in writer.states().items()})
    expect(confirmed == writers * each, "a writer was turned away")
    return f"{writers} writers at once: all {confirmed} changes kept"


def restarts(server: postgres_server.Server, times: int) -> str:
    """Crash a `server` so many `times`, under four writers that outlive it."""
    gallery = server.new_database()
    Gallery.create(gallery, "periocular")
    running = [Writer(gallery, str(number)) for number in range(4)]
    for _ in range(times):
        time.sleep(random.uniform(0.5, 1))
        server.crash()
        server.start()
    before = Gallery(gallery).id_count()
    deadline = time.monotonic() + 60
    while Gallery(gallery).id_count() < before + 2 * len(running):
        expect(time.monotonic() < deadline, "the writers did not reconnect")
    for writer in running:
        writer.process.kill()
    states = {eye_id: state for writer in running for eye_id, state in writer.states().items()}
    return f"{times} crashes of the server: all {check(gallery, states)} confirmed changes kept"


def trials(options: argparse.Namespace, scratch: Path, server: postgres_server.Server) -> Iterator[str]:
    """A line for each, under these `options`, with files in `scratch` and databases on `server`."""
    files = (str(scratch / f"{number}.db") for number in count())
    for name, new_gallery in {"SQLite": files.__next__, "PostgreSQL": server.new_database}.items():
        yield f"{name}, {kills(new_gallery(), options.kills)}"
        yield f"{name}, {at_once(new_gallery(), options.writers, each=5)}"
        for operation in OPERATIONS:
            yield f"{name}, {interrupt(operation, new_gallery(), options.interruptions)}"
    yield f"PostgreSQL, {restarts(server, options.restarts)}"


def main() -> None:
    """Print each trial's result, or stop at the first loss."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=1000)
    parser.add_argument("--interruptions", type=int, default=40, help="kills inside a write, for each operation")
    parser.add_argument("--writers", type=int, default=64)
    parser.add_argument("--restarts", type=int, default=10)
    options = parser.parse_args()
    warnings.simplefilter("ignore", InputWarning)  # these galleries have no threshold
    with tempfile.TemporaryDirectory() as scratch, postgres_server.running() as server:
        for line in trials(options, Path(scratch), server):
            print(line, flush=True)


if __name__ == "__main__":
    main()
