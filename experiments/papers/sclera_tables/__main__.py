"""Tables 13.4, 13.5 and 13.6 of Rot et al., on a dataset of yours."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from experiments.papers.sclera_tables.sizes import SIZES
from sclera_keras.cli.console import BAD_INPUT, INTERRUPTED, progress
from sclera_keras.cli.options import start_litert, start_tensorflow
from sclera_keras.errors import InputError, require

_PLANS = {
    "sclera": "Table 13.4: train SegNet, UNet, RefineNet-50 and RefineNet-101, and score them with USS.",
    "vessels": "Table 13.5: train both SegNets, tune five classical methods on the validation part, and score them.",
    "recognition": "Table 13.6: train ScleraNET at λ = 1 and 0, and score five descriptors on five methods' maps.",
}
_REFINENETS = ("refinenet50", "refinenet101")


def main(arguments: list[str] | None = None) -> None:
    """Train what the tables need, and have `benchmark` fill each. The `arguments` are by default the program's own."""
    parser = argparse.ArgumentParser(description=" ".join(_PLANS.values()))
    parser.add_argument("dataset", type=Path, help="SBVPI, or any dataset with sclera and vessel masks")
    parser.add_argument("--tables", nargs="+", choices=_PLANS, default=list(_PLANS), help="which to fill")
    parser.add_argument("--size", choices=SIZES, default="small")
    parser.add_argument("--out", type=Path, default=Path("work/tables"), help="for the reports and presets")
    parser.add_argument("--split", type=Path, help="one for every table, in place of the paper's own for each")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--templates", type=int, default=1, help="of each eye, in Table 13.6")
    for name in _REFINENETS:
        parser.add_argument(f"--{name}", type=Path, metavar="FILE", help="its ImageNet weights, at --size paper")
    options = parser.parse_args(arguments)
    tables = options.tables
    encoders = {name: getattr(options, name) for name in _REFINENETS if getattr(options, name)}
    if encoders and options.size != "paper":
        parser.error("ImageNet weights fit only the networks of --size paper")

    print(f"Size {options.size}: {SIZES[options.size].summary}.", file=sys.stderr)
    print(*(_PLANS[table] for table in tables), sep="\n", file=sys.stderr)
    for name in _REFINENETS if options.size == "paper" and "sclera" in tables else ():
        if name not in encoders:
            print(f"With no --{name} FILE it starts from scratch, and the paper's from ImageNet.", file=sys.stderr)
    print(f"All is kept in {options.out}; the same command again resumes.", file=sys.stderr)
    try:
        _run(tables, options, encoders)
    except (InputError, OSError) as error:
        parser.exit(BAD_INPUT, f"error: {error}\n")
    except KeyboardInterrupt:
        parser.exit(INTERRUPTED, "Interrupted.\n")


def _run(names: Sequence[str], options: argparse.Namespace, encoders: dict[str, Path]) -> None:
    if "recognition" in names:
        require("mahotas", "baselines")  # now, not after the training
    start_tensorflow()
    start_litert()
    from experiments.papers.sclera_tables import tables
    from experiments.papers.sclera_tables.study import Study, skip
    from sclera_keras import benchmark

    study = Study(options.dataset, options.out, options.size, options.seed, options.split, encoders)
    if "recognition" in names:
        study.split("vessels")  # missing masks are an error now, likewise
    split_files = {name: study.split_file(name) for name in names}
    protocol = {"seed": options.seed, "templates": options.templates, "apart": True}
    for name in names:
        systems, out = getattr(tables, name)(study), options.out / name
        report = benchmark(
            name, options.dataset, systems, out, progress=progress, on_error=skip, split=split_files[name], **protocol
        )
        print(report, end="\n\n", flush=True)
        print(f"The report is {out / 'report.html'}", file=sys.stderr)


if __name__ == "__main__":
    main()
