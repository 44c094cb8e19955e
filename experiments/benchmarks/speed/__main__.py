"""Times the default preset on a folder's first eye, and prints a table for each part.

The folder has a known dataset's names, or a sub-folder for each eye. The part `finding` also needs the real photographs
of docs/data.md.
"""

import argparse
import tempfile
from collections.abc import Callable, Iterable
from functools import partial
from importlib import import_module
from pathlib import Path

from experiments.benchmarks.close_ups.trials import Row
from experiments.benchmarks.speed import processes, warm
from experiments.benchmarks.speed.material import Material
from sclera_keras.cli.console import show

Part = Callable[[Material], Iterable[Row]]


def _late(module: str, function: str) -> Part:
    """A part that imports TensorFlow, whose threads must not be there while LiteRT is timed."""
    return lambda material: getattr(import_module(f"experiments.benchmarks.speed.{module}"), function)(material)


def _parts(calls: int) -> dict[str, Part]:
    return {
        "warm": warm.ratios,
        "eyes": warm.eyes,
        "finding": warm.finding,
        "stages": warm.stages,
        "shell": processes.shell,
        "batches": processes.batches,
        "calls": partial(processes.many_calls, calls=calls),
        "tensorflow": partial(warm.ratios, runtime="tensorflow"),
        "networks": _late("runtimes", "networks"),
        "agreement": _late("runtimes", "agreement"),
        "paper": _late("runtimes", "paper"),
        "training": _late("training", "training_input"),
    }


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--parts", nargs="+", choices=_parts(0), default=list(_parts(0)))
    parser.add_argument("--calls", type=int, default=10_000, help="in one process")
    options = parser.parse_args(arguments)
    with tempfile.TemporaryDirectory() as scratch:
        material = Material(options.folder, Path(scratch))
        for name, part in _parts(options.calls).items():
            if name in options.parts:
                print(f"\n{name}\n", flush=True)
                show(None, as_json=False, rows=list(part(material)))


if __name__ == "__main__":
    main()
