"""What importing a person costs, against reading their photographs and one search. The people are rendered.

The gallery is filled with read templates, and no checks. At each size, further people are each searched for and then
imported, in turn, and the processor's time is compared. `--work` keeps the photographs.
"""

import argparse
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from sclera_keras import Gallery, Recogniser
from sclera_keras.cli.console import show
from sclera_keras.datasets.search import natural_order
from sclera_keras.datasets.synthetic import Capture, Identity, render
from sclera_keras.traits import ReaderOptions, Sampler, trait_named

_SEED = 43  # no preset was trained on it
_SIZE = (640, 360)
_EACH = 3  # photographs of a person, as the manual asks


def photographs_of(person: int, work: Path) -> Path:
    """The person's folder, which is rendered once."""
    folder = work / str(person)
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(_EACH):
        if not (file := folder / f"{number}.jpg").exists():
            capture = Capture.draw(np.random.default_rng([_SEED, person, number]), "straight", _SIZE)
            capture = capture.with_pose(iris_width=_SIZE[0] / 3, centre=(_SIZE[0] / 2, _SIZE[1] / 2))
            file.write_bytes(render(Identity.draw(_SEED, person), capture).jpeg)
    return folder


def fill(gallery: Gallery, people: range, work: Path, sampler: Sampler[Any]) -> None:
    """Store the usable photographs of these `people`."""
    for person in people:
        readings = sampler.each(sorted(photographs_of(person, work).iterdir()))
        samples = [sample for reading in readings for sample in reading.samples]
        if samples and not gallery.exists():
            gallery.enroll(str(person), *samples, source=sampler.source, force=True)
        elif samples:
            templates = list(map(gallery.scorer().template, samples))
            with gallery.opened(write=True) as store:
                store.add(str(person), templates, sampler.fingerprint)


def compared(door: Recogniser, folder: Path, sampler: Sampler[Any]) -> dict[str, object]:
    """Seconds for each person in `folder`. The searches have a copy of the gallery, so its index stays warm."""
    searcher = Recogniser(door.gallery.copy_to(folder.with_suffix(".db")).path)
    people = sorted(folder.iterdir(), key=natural_order)
    for each in (door, searcher):
        each.identify(people[0] / "0.jpg")
    seconds: dict[str, float] = defaultdict(float)

    @contextmanager
    def timed(name: str) -> Iterator[None]:
        began = time.process_time()
        yield
        seconds[name] += (time.process_time() - began) / len(people)

    def search_before_each(items: Iterable[Any], total: int, doing: str) -> Iterator[Any]:
        for item, person in zip(items, people, strict=True):
            first, *others = sorted(person.iterdir())
            with timed("all"):
                searcher.identify(first, *others)
            with timed("first"):
                list(sampler.each(others))
                searcher.identify(first)
            yield item

    with timed("everything"):
        imported = door.import_people(folder, progress=search_before_each)
    importing = seconds["everything"] - seconds["all"] - seconds["first"]
    with timed("again"):
        door.import_people(folder)
    return {
        "people in the gallery": searcher.gallery.id_count(),
        "imported": len(imported.enrolled),
        "left out": dict(Counter(each.reason for each in imported.left_out)),
        "import, s": importing,
        "read all, and search with all, s": seconds["all"],
        "ratio": importing / seconds["all"],
        "read all, and search with the first alone, s": seconds["first"],
        "ratio to that": importing / seconds["first"],
        "the same import again, s": seconds["again"],
    }


def main() -> None:
    """Print a table for each size."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default=Path("work/importing"))
    parser.add_argument("--sizes", type=int, nargs="+", default=[100, 1000], help="people in the gallery")
    parser.add_argument("--measured", type=int, default=20, help="people at each size")
    options = parser.parse_args()
    sampler = trait_named("sclera").sampler(ReaderOptions())
    with tempfile.TemporaryDirectory() as scratch:
        door = Recogniser(Path(scratch, "people.db"))
        offered = 0
        for size in sorted(options.sizes):
            fill(door.gallery, range(offered, size), options.work, sampler)
            offered = size + options.measured
            (folder := Path(scratch, str(size))).mkdir()
            for person in range(size, offered):
                (folder / str(person)).symlink_to(photographs_of(person, options.work).resolve())
            show(compared(door, folder, sampler), as_json=False)
            print(flush=True)


if __name__ == "__main__":
    main()
