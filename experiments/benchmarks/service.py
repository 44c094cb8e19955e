"""The HTTP service under load, beside a bare `Recogniser` on the same cores. The clients share those cores too.

Each eye is enrolled from its first two photographs. Owners and strangers then take turns, with the others.
"""

import argparse
import asyncio
import os
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

import h11
import httpx
import numpy as np

from experiments.service_process import VERIFY_TOKEN, Served, serving
from sclera_keras import Recogniser
from sclera_keras.cli.console import show
from sclera_keras.datasets import read_labelled
from sclera_keras.io.parallel import cores
from sclera_keras.recogniser.gallery.tokens import NamedTokens

_ENROLLED = 2
_NEVER = 10**9  # failures. Each is still counted, but a stranger's attempt here must get its answer.
_TIMED_PAIRS = 150
_DEVICES = 50
_REFUSED = 1000


class Attempt(NamedTuple):
    """A photograph, the ID that it claims, and whether that is its own."""

    jpeg: bytes
    eye_id: str
    is_owner: bool


@dataclass
class Tally:
    """What came of a load."""

    seconds: dict[int, list[float]] = field(default_factory=lambda: defaultdict(list))  # by status
    wrong: int = 0
    megabytes: list[float] = field(default_factory=list)  # resident, each second
    duration: float = 0


def enrol(recogniser: Recogniser, folder: Path) -> list[Attempt]:
    """Fill the gallery of a `recogniser` from a labelled `folder`, and return the attempts."""
    by_eye = defaultdict(list)
    for record in read_labelled(folder):
        by_eye[str(record.identity)].append(record.path)
    ids = list(by_eye)
    attempts = []
    for number, (eye_id, paths) in enumerate(by_eye.items()):
        recogniser.enroll(eye_id, *paths[:_ENROLLED])
        for offset, path in enumerate(paths[_ENROLLED:]):
            other = ids[(number + 1 + offset % (len(ids) - 1)) % len(ids)]
            attempts += [Attempt(path.read_bytes(), eye_id, True), Attempt(path.read_bytes(), other, False)]
    return attempts


def bare_rate(recogniser: Recogniser, attempts: Sequence[Attempt], seconds: float) -> float:
    """Verifications a second, on a thread for each core, over so many `seconds`."""
    queue = cycle(attempts)
    began = time.perf_counter()

    def work(_: int) -> int:
        done = 0
        while time.perf_counter() < began + seconds:
            attempt = next(queue)
            recogniser.verify(attempt.eye_id, attempt.jpeg)
            done += 1
        return done

    with ThreadPoolExecutor(cores()) as threads:
        return sum(threads.map(work, range(cores()))) / (time.perf_counter() - began)


async def load(served: Served, attempts: Sequence[Attempt], clients: int, seconds: float) -> Tally:
    """Each of the `clients` sends its next attempt when it has an answer, or has waited as `Retry-After` says."""
    tally = Tally()
    queue = cycle([(_encoded(served, attempt), attempt.is_owner) for attempt in attempts])
    address = httpx.URL(served.url)
    began = time.perf_counter()

    async def client() -> None:
        reader, writer = await asyncio.open_connection(address.host, address.port)
        with closing(writer):
            while (sent := time.perf_counter()) < began + seconds:
                request, is_owner = next(queue)
                writer.write(request)
                answer = await _answer_from(reader)
                tally.seconds[answer.status_code].append(time.perf_counter() - sent)
                tally.wrong += answer.status_code == 200 and answer.json()["match"] != is_owner
                await writer.drain()
                await asyncio.sleep(float(answer.headers.get("Retry-After", 0)))

    async def watch_memory() -> None:
        while time.perf_counter() < began + seconds:
            status = Path(f"/proc/{served.process.pid}/status").read_text()
            tally.megabytes.append(int(status.partition("VmRSS:")[2].split()[0]) / 1024)
            await asyncio.sleep(1)

    await asyncio.gather(watch_memory(), *(client() for _ in range(clients)))
    tally.duration = time.perf_counter() - began
    return tally


def unknown_id_timing(served: Served, attempts: Sequence[Attempt]) -> Iterator[dict[str, object]]:
    """Whether the time of an answer tells the verify token that an ID is enrolled."""
    strangers = cycle(attempt for attempt in attempts if not attempt.is_owner)
    pairs = []
    with httpx.Client(headers={"Authorization": f"Bearer {VERIFY_TOKEN}"}, trust_env=False) as client:

        def timed(jpeg: bytes, eye_id: str) -> float:
            answer = client.post(f"{served.url}/v1/verify", data={"id": eye_id}, files={"photographs": jpeg})
            return 1000 * answer.raise_for_status().elapsed.total_seconds()

        for number in range(_TIMED_PAIRS):
            attempt = next(strangers)
            order = 1 if number % 2 else -1
            pairs.append([timed(attempt.jpeg, eye_id) for eye_id in (attempt.eye_id, "nobody")[::order]][::order])
    for name, times in zip(("enrolled", "unknown"), np.transpose(pairs), strict=True):
        quartiles = np.percentile(times, [25, 50, 75])
        yield {"a stranger's ID": name, "ms: quartiles": ", ".join(f"{each:.0f}" for each in quartiles)}


def cost_of_refusing(served: Served, attempts: Sequence[Attempt]) -> Iterator[dict[str, object]]:
    """The server's CPU time for a request with no token, for one with a wrong token, and for a verification."""
    for name, token, count in (("none", "", _REFUSED), ("wrong", "wrong", _REFUSED), ("right", VERIFY_TOKEN, 20)):
        with httpx.Client(headers={"Authorization": f"Bearer {token}".strip()}, trust_env=False) as client:
            before = _cpu_seconds(served)
            for attempt in islice(cycle(attempts), count):
                files = {"photographs": attempt.jpeg} if name == "right" else None
                client.post(f"{served.url}/v1/verify", data={"id": attempt.eye_id}, files=files)
            yield {"token": name, "ms of CPU": f"{1000 * (_cpu_seconds(served) - before) / count:.1f}"}


def _cpu_seconds(served: Served) -> float:
    user, system = Path(f"/proc/{served.process.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def _encoded(served: Served, attempt: Attempt) -> bytes:
    """Made once and sent raw, since a client library would take more of the two cores than the service's HTTP does."""
    request = httpx.Request(
        "POST",
        f"{served.url}/v1/verify",
        headers={"Authorization": f"Bearer {VERIFY_TOKEN}"},
        data={"id": attempt.eye_id},
        files={"photographs": attempt.jpeg},
    )
    head = h11.Connection(h11.CLIENT).send(h11.Request(method="POST", target="/v1/verify", headers=request.headers.raw))
    return head + request.read()


async def _answer_from(reader: asyncio.StreamReader) -> httpx.Response:
    status, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().strip().split("\r\n")
    headers = dict(line.split(": ", 1) for line in lines)
    content = await reader.readexactly(int(headers["content-length"]))
    return httpx.Response(int(status.split()[1]), headers=headers, content=content)


def _row(clients: int, tally: Tally, bare: float) -> dict[str, object]:
    rate = len(tally.seconds[200]) / tally.duration
    fifths = (f"{np.median(part):.0f}" for part in np.array_split(tally.megabytes, 5))
    return {
        "clients": clients,
        "decisions a second": f"{rate:.1f}",
        "of bare": f"{rate / bare:.0%} of {bare:.1f}",
        "statuses": {status: len(times) for status, times in tally.seconds.items()},
        "wrong": tally.wrong,
        "median, p99 in s": "; ".join(
            f"{status}: {np.median(times):.3f}, {np.percentile(times, 99):.3f}"
            for status, times in tally.seconds.items()
        ),
        "MB by fifth; peak": f"{', '.join(fifths)}; {max(tally.megabytes):.0f}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="labelled close-ups")
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--seconds", type=float, default=300, help="of the main load; the others take a fifth each")
    arguments = parser.parse_args()
    short = arguments.seconds / 5
    with tempfile.TemporaryDirectory() as scratch:
        recogniser = Recogniser(Path(scratch, "eyes.db"))
        attempts = enrol(recogniser, arguments.folder)
        for number in range(_DEVICES):
            NamedTokens(recogniser.gallery).add(f"door {number}", "kiosk")
        rows = []
        with serving(recogniser.gallery.path, "--max-failures", _NEVER, log=Path(scratch, "log")) as served:
            before = bare_rate(recogniser, attempts, short)
            for clients, seconds in ((arguments.clients, arguments.seconds), (10 * arguments.clients, short)):
                tally = asyncio.run(load(served, attempts, clients, seconds))
                after = bare_rate(recogniser, attempts, short)  # on both sides, since a shared machine drifts
                rows.append(_row(clients, tally, (before + after) / 2))
                before = after
            for row in (*rows, *unknown_id_timing(served, attempts), *cost_of_refusing(served, attempts)):
                show(row, as_json=False)


if __name__ == "__main__":
    main()
