"""A sealed gallery beside a plain one: its scores, its time to verify and to search, and the cost of sealing it.

Every close-up of the folder is enrolled under its own ID, and verified against every ID. The crowd is that of
`search`. Times are this process's CPU time, with the two galleries taking turns. It needs 20 GB of disk, and Linux.
"""

import argparse
import re
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import partial
from itertools import count, product
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np

from experiments import postgres_server
from experiments.benchmarks.close_ups.trials import Row as Figures
from experiments.benchmarks.search import Cast, fill, plain_fillers
from sclera_keras import Gallery, Pipeline, Recogniser
from sclera_keras.cli.console import show
from sclera_keras.datasets import read_labelled
from sclera_keras.protection.sealing import SealingKey
from sclera_keras.recogniser.gallery.stores import Where
from sclera_keras.recogniser.rekey import reseal


def compared(name: str, galleries: Sequence[Any], calls: Sequence[Callable[[Any], object]]) -> Figures:
    """Make each of the `calls` on the plain and the sealed of two `galleries`, each going first in turn."""
    seconds = np.zeros(2)
    equal = 0
    for turn, call in enumerate(calls):
        answers = []
        for which in (turn % 2, 1 - turn % 2):
            began = time.process_time()
            answers.append(call(galleries[which]))
            seconds[which] += time.process_time() - began
        equal += answers[0] == answers[1]
    plain, sealed = 1000 * seconds / len(calls)
    return {
        "call": name,
        "equal answers": f"{equal} of {len(calls)}",
        "plain, ms": f"{plain:.1f}",
        "sealed, ms": f"{sealed:.1f}",
        "ratio": f"{sealed / plain:.3f}",
    }


def verifying(folder: Path, new_location: Callable[[], Where]) -> Iterator[Figures]:
    """Every pair of the `folder`'s close-ups, once they are read; and each against one ID, from its file."""
    pipeline = Pipeline.from_preset()
    paths = {str(record.path): record.path for record in read_labelled(folder)}
    eyes = {name: pipeline.describe(path) for name, path in paths.items()}
    galleries = [Gallery.create(new_location(), key=key) for key in (None, SealingKey())]
    for gallery, (name, eye) in product(galleries, eyes.items()):
        gallery.enroll(name, eye, force=True)
    pairs = [
        partial(Gallery.verify, eye_id=name, sample=eyes[other])
        for name, other in product(eyes, repeat=2)
        if name != other
    ]
    yield compared("verify, an eye that is read", galleries, pairs)

    def from_file(name: str, path: Path) -> Callable[[Recogniser], object]:
        return lambda door: door.verify(name, path)

    doors = [Recogniser(gallery.path, gallery.key, pipeline=pipeline) for gallery in galleries]
    files = list(paths.values())
    yield compared("verify, a photograph", doors, list(map(from_file, paths, files[1:] + files[:1])))


def _reseal_alone(location: Where, key: SealingKey, old_key: SealingKey | None) -> tuple[float, int]:
    """In a new process: the wall seconds that it takes, and the megabytes that it adds to the peak of memory."""

    def peak() -> int:
        return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) // 1000

    before, began = peak(), time.perf_counter()
    reseal(Gallery(location), key, old_key, "sealed")
    return time.perf_counter() - began, peak() - before


def at_scale(cast: Cast, size: int, new_location: Callable[[], Where]) -> tuple[Figures, list[Figures]]:
    """Seal a copy of a gallery of this `size` and change its key; and then search both."""
    plain = Gallery.create(new_location())
    fill(plain, cast, plain_fillers(cast.crowd), size)
    location = plain.copy_to(new_location()).path
    costs: Figures = {"templates": plain.template_count()}
    key = None
    for step in ("sealing", "a new key"):
        old_key, key = key, SealingKey()
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            seconds, megabytes = process.submit(_reseal_alone, location, key, old_key).result()
        costs |= {f"{step}, wall s": f"{seconds:.1f}", f"{step}, MB": megabytes}

    owners = [eye for _, eye in cast.probes["real"][::2]]
    kinds = {"the first search": owners[:1], "an owner": owners, "a stranger": list(cast.strangers)}
    galleries = [Gallery(plain.path), Gallery(location, key)]
    searches = [
        compared(f"among {size:,}, {kind}", galleries, [partial(Gallery.identify, sample=eye) for eye in eyes])
        for kind, eyes in kinds.items()
    ]
    return costs, searches


def main() -> None:
    """Print the figures."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="of labelled close-ups")
    parser.add_argument("--sizes", type=int, nargs="+", default=[2_000, 100_000])
    parser.add_argument("--postgres", action="store_true", help="in a server of its own, in place of files")
    options = parser.parse_args()
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        new_location: Callable[[], Where] = (scratch / f"{number}.db" for number in count()).__next__
        if options.postgres:
            new_location = stack.enter_context(postgres_server.running()).new_database
        show(None, as_json=False, rows=list(verifying(options.folder, new_location)))
        cast = Cast.of(options.folder)
        for size in options.sizes:
            costs, searches = at_scale(cast, size, new_location)
            print()
            show(costs, as_json=False)
            show(None, as_json=False, rows=searches)


if __name__ == "__main__":
    main()
