"""Tables 3-5 of Raja et al., with DET curves, from a folder in Cross-Eyed's layout.

The first 10 of its 120 subjects are for choosing settings, the next 20 for validating them, and the other 90 are
reported. `--london` measures the jittered London crops in its place.
"""

import argparse
import json
from pathlib import Path

import numpy as np

from experiments.papers.london_jitter import write_jittered
from sclera_keras.cli.console import show
from sclera_keras.datasets import Record, read_labelled
from sclera_keras.evaluation.protection import Photographs, measure_all
from sclera_keras.io.parallel import ordered_map
from sclera_keras.protection.bsif import Bsif
from sclera_keras.reports import protection as report

_CROSS_EYED_SUBJECTS = 120
PARTS = {"development": range(10), "validation": range(10, 30), "report": range(30, _CROSS_EYED_SUBJECTS)}


def main(arguments: list[str] | None = None) -> None:
    """Print the tables, and write `det.png` and `figures.json`.

    Args:
        arguments: The command line. By default, the program's own.

    Raises:
        InputError: A photograph cannot be read, its eye is unknown, or there are too few.
    """
    parser = argparse.ArgumentParser(description=__doc__)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("folder", type=Path, nargs="?")
    source.add_argument("--london", action="store_true")
    parser.add_argument("--out", type=Path, required=True, help="folder for det.png and figures.json")
    parser.add_argument("--part", choices=PARTS, default="report")
    parser.add_argument("--filters", type=Path, help="a folder of the BSIF authors' .mat files")
    parser.add_argument("--enroll", type=int, default=4)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args(arguments)

    if options.london:
        records = read_labelled(write_jittered(options.out / "jittered"))
    else:
        records = _in_part(read_labelled(options.folder), PARTS[options.part])
    samples = ordered_map(Bsif(options.filters), [record.path for record in records])
    photographs = Photographs(records, np.stack([sample.features for sample in samples]))
    results = measure_all(photographs, options.enroll, options.seed)

    title = f"{len(records)} photographs of {len(set(photographs.eyes))} eyes"
    print(f"{title}. The paper's figures are from Cross-Eyed.")
    show(None, False, report.accuracy_rows(results))
    print()
    show(None, False, report.privacy_rows(results))
    report.save_curves(results, options.out / "det.png", title)
    (options.out / "figures.json").write_text(json.dumps(report.as_json(results), indent=2))


def _in_part(records: list[Record], part: range) -> list[Record]:
    """A dataset of another size than Cross-Eyed is divided in the same proportions."""
    subjects = sorted({record.subject for record in records})
    start = round(part.start * len(subjects) / _CROSS_EYED_SUBJECTS)
    stop = round(part.stop * len(subjects) / _CROSS_EYED_SUBJECTS)
    return [record for record in records if record.subject in subjects[start:stop]]


if __name__ == "__main__":
    main()
