"""The command line that the table scripts share."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from experiments.papers.sclera_study.sizes import SIZES
from sclera_keras.cli.options import start_tensorflow
from sclera_keras.errors import InputError, require

_PLANS = {
    "sclera": "Table 13.4: train SegNet, UNet, RefineNet-50 and RefineNet-101, and score them with USS.",
    "vessels": "Table 13.5: train both SegNets, tune five classical methods on the validation part, and score them.",
    "recognition": "Table 13.6: train ScleraNET at λ = 1 and 0, and score five descriptors on five methods' maps.",
}


def main(tables: Sequence[str], arguments: list[str] | None = None) -> None:
    """Fill `tables`, which are keys of `_PLANS`."""
    parser = argparse.ArgumentParser(description=" ".join(_PLANS[table] for table in tables))
    parser.add_argument("dataset", type=Path, help="SBVPI, or any dataset with sclera and vessel masks")
    parser.add_argument("--size", choices=SIZES, default="small")
    parser.add_argument("--out", type=Path, default=Path("work/tables"), help="for the report, presets and cache")
    parser.add_argument("--split", type=Path, help="from `dataset split`, or an earlier study's split.csv")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--templates", type=int, default=1, help="of each eye, in Table 13.6")
    options = parser.parse_args(arguments)
    plan = [f"Size {options.size}: {SIZES[options.size].summary}.", *(_PLANS[table] for table in tables)]
    print(*plan, f"All is kept in {options.out}; the same command again resumes.", sep="\n", file=sys.stderr)
    try:
        _run(tables, options)
    except (InputError, OSError) as error:
        parser.exit(2, f"error: {error}\n")
    except KeyboardInterrupt:
        parser.exit(130, "Interrupted.\n")


def _run(tables: Sequence[str], options: argparse.Namespace) -> None:
    if "recognition" in tables:
        require("mahotas", "baselines")  # now, not after the training
    start_tensorflow()
    from experiments.papers.sclera_study import recognition, report, segmentation
    from experiments.papers.sclera_study.study import Study

    study, sections = Study(options.dataset, options.out, options.size, options.seed, options.split), []
    for part in ("validation", "test"):
        for mask in ["sclera"] if list(tables) == ["sclera"] else ["sclera", "vessels"]:
            study.scored(part, mask)
    for table in tables:
        sections.append(
            recognition.table(study, options.templates) if table == "recognition" else segmentation.table(study, table)
        )
        report.write(study, sections)
        print(sections[-1].markdown(), end="\n\n", flush=True)
    print(f"The report is {options.out / 'report.md'}", file=sys.stderr)
