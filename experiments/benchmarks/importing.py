"""What importing a person costs, against reading their photographs and one search. The people are rendered.

The gallery is filled by import. At each size, further people are each searched for and then imported, in turn, and
the processor's time is compared. `--work` keeps the photographs.
"""

import argparse
import tempfile
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from sclera_keras import Recogniser
from sclera_keras.cli.console import show
from sclera_keras.datasets.synthetic import Capture, Identity, render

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


def folder_of(people: range, work: Path, scratch: str) -> Path:
    """A folder to import, with a link for each person."""
    folder = Path(tempfile.mkdtemp(dir=scratch))
    for person in people:
        (folder / str(person)).symlink_to(photographs_of(person, work).resolve())
    return folder


def compared(door: Recogniser, folder: Path, scratch: str) -> dict[str, float]:
    """Seconds for each person in `folder`. The searches have a copy of the gallery, so its index stays warm."""
    copy = door.gallery.copy_to(Path(tempfile.mkdtemp(dir=scratch), "copy.db"))
    searcher = Recogniser(copy.path, copy.key)
    people = sorted(folder.iterdir())
    searcher.identify(people[0])
    waiting = iter(people)
    searching = 0.0

    def search_before_each(items: Iterable[Any], total: int, doing: str) -> Iterator[Any]:
        nonlocal searching
        for item in items:
            began = time.process_time()
            searcher.identify(next(waiting))
            searching += time.process_time() - began
            yield item

    began = time.process_time()
    imported = door.import_people(folder, progress=search_before_each)
    importing = time.process_time() - began - searching
    return {
        "measured": len(people),
        "of whom left out": len(imported.left_out),
        "read and search, s": searching / len(people),
        "import, s": importing / len(people),
        "ratio": importing / searching,
    }


def main() -> None:
    """Print a table for each size."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default=Path("work/importing"))
    parser.add_argument("--sizes", type=int, nargs="+", default=[100, 1000], help="people offered before measuring")
    parser.add_argument("--measured", type=int, default=40, help="people at each size")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        door = Recogniser(Path(scratch, "people.db"))
        offered = 0
        for size in sorted(options.sizes):
            folder = folder_of(range(offered, size), options.work, scratch)
            filled = door.import_people(folder)
            began = time.process_time()
            door.import_people(folder)
            before = {
                "enrolled": door.gallery.id_count(),
                "left out": dict(Counter(each.reason for each in filled.left_out)),
                "the same import again, s": time.process_time() - began,
            }
            offered = size + options.measured
            show(before | compared(door, folder_of(range(size, offered), options.work, scratch), scratch), False)
            print(flush=True)


if __name__ == "__main__":
    main()
