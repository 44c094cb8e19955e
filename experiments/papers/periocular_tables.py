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
from sclera_keras.datasets import read_labelled
from sclera_keras.evaluation.protection import Photographs, measure_all
from sclera_keras.io.parallel import ordered_map
from sclera_keras.protection.bsif import Bsif
from sclera_keras.reports import protection as report

PARTS = {"development": (0, 10), "validation": (10, 30), "report": (30, 120)}


def main(arguments: list[str] | None = None) -> None:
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

    records = read_labelled(write_jittered(options.out / "jittered") if options.london else options.folder)
    if not options.london:
        subjects = sorted({record.subject for record in records})
        first, last = (round(place * len(subjects) / 120) for place in PARTS[options.part])
        records = [record for record in records if record.subject in subjects[first:last]]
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


if __name__ == "__main__":
    main()
