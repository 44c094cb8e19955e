"""The command line that the table scripts share."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from experiments.papers.sclera_study.sizes import SIZES
from sclera_keras.cli.console import BAD_INPUT
from sclera_keras.cli.options import start_tensorflow
from sclera_keras.errors import InputError, require

TableName = Literal["sclera", "vessels", "recognition"]

_INTERRUPTED = 130  # a shell's exit status for Ctrl-C
_PLANS = {
    "sclera": "Table 13.4: train SegNet, UNet, RefineNet-50 and RefineNet-101, and score them with USS.",
    "vessels": "Table 13.5: train both SegNets, tune five classical methods on the validation part, and score them.",
    "recognition": "Table 13.6: train ScleraNET at λ = 1 and 0, and score five descriptors on five methods' maps.",
}


def main(tables: Sequence[TableName], arguments: list[str] | None = None) -> None:
    """Run a study, print its tables and write its report.

    Args:
        tables: Which to fill, in this order.
        arguments: The command line. By default, the program's own.

    Raises:
        SystemExit: With status 2 for bad input, and 130 for an interruption.
    """
    parser = argparse.ArgumentParser(description=" ".join(_PLANS[table] for table in tables))
    parser.add_argument("dataset", type=Path, help="SBVPI, or any dataset with sclera and vessel masks")
    parser.add_argument("--size", choices=SIZES, default="small")
    parser.add_argument("--out", type=Path, default=Path("work/tables"), help="for the report, presets and cache")
    parser.add_argument("--split", type=Path, help="from `dataset split`, or an earlier study's split.csv")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--templates", type=int, default=1, help="of each eye, in Table 13.6")
    options = parser.parse_args(arguments)

    print(f"Size {options.size}: {SIZES[options.size].summary}.", file=sys.stderr)
    for table in tables:
        print(_PLANS[table], file=sys.stderr)
    print(f"All is kept in {options.out}; the same command again resumes.", file=sys.stderr)
    try:
        _run(tables, options)
    except (InputError, OSError) as error:
        parser.exit(BAD_INPUT, f"error: {error}\n")
    except KeyboardInterrupt:
        parser.exit(_INTERRUPTED, "Interrupted.\n")


def _run(tables: Sequence[TableName], options: argparse.Namespace) -> None:
    if "recognition" in tables:
        require("mahotas", "baselines")  # now, not after the training
    start_tensorflow()
    from experiments.papers.sclera_study import recognition, report, segmentation
    from experiments.papers.sclera_study.study import Study

    study = Study(options.dataset, options.out, options.size, options.seed, options.split)
    # Missing masks are an error now, not after the training.
    for part in ("validation", "test"):
        study.for_segmentation(part, "sclera")
        if "vessels" in tables or "recognition" in tables:
            study.for_segmentation(part, "vessels")

    sections = []
    for table in tables:
        if table == "recognition":
            section = recognition.table(study, options.templates)
        else:
            section = segmentation.table(study, table)
        sections.append(section)
        report.write(study, sections)
        print(section.markdown(), end="\n\n", flush=True)
    print(f"The report is {options.out / 'report.md'}", file=sys.stderr)
