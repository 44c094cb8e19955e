"""Measures the finder, and attempts of faces, two eyes, video and any orientation.

The folder has real close-ups, under a known dataset's names. The parts `finder` and `aligned` need the real photographs
of docs/data.md instead, and `strangers` renders its own.
"""

import argparse
import tempfile
from collections.abc import Callable, Iterable
from itertools import chain
from pathlib import Path

from experiments.benchmarks.close_ups.trials import Row
from experiments.benchmarks.pictures import aligned, attempts, faces, strangers
from sclera_keras.cli.console import show

PARTS = ("finder", "aligned", "any-way-up", "several", "strangers")


def main(arguments: list[str] | None = None) -> None:
    """Print a table for each part."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--eyes", type=int, default=44, help="how many to render")
    parser.add_argument("--development", action="store_true", help="use the subjects that settings are chosen on")
    options = parser.parse_args(arguments)
    subjects = "validation" if options.development else "test"

    with tempfile.TemporaryDirectory() as scratch:
        door = attempts.Door(options.folder, Path(scratch))
        tables: dict[str, Callable[[], Iterable[Row]]] = {
            "finder": lambda: chain(faces.london(subjects), () if options.development else faces.others()),
            "aligned": lambda: aligned.aligned(subjects),
            "any-way-up": lambda: attempts.any_way_up(door),
            "several": lambda: attempts.several(door),
            "strangers": lambda: strangers.false_matches(options.eyes),
        }
        for name in options.parts:
            print(f"\n{name}\n", flush=True)
            show(None, as_json=False, rows=list(tables[name]()))


if __name__ == "__main__":
    main()
