"""Tables 3-5 of Raja et al., from a folder in Cross-Eyed's layout.

Of its 120 subjects, 10 choose the hash's settings, 20 validate them, and 90 are reported.
"""

import argparse
from pathlib import Path

from experiments.papers.london_jitter import write_jittered
from sclera_keras import benchmark
from sclera_keras.cli.console import progress

_SYSTEMS = {"unprotected": "chi2", "ksh, Hamming kernel": "ksh-hamming", "ksh, χ² kernel": "ksh-chi2", "keyed": "keyed"}


def main(arguments: list[str] | None = None) -> None:
    """Print the table, and write its report. The `arguments` are by default the program's own.

    Raises:
        InputError: A photograph cannot be read, its eye is unknown, or there are too few.
    """
    parser = argparse.ArgumentParser(description=__doc__)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("folder", type=Path, nargs="?")
    source.add_argument("--london", action="store_true", help="the jittered London crops, written to OUT/jittered")
    parser.add_argument("--out", type=Path, required=True, help="folder for the report")
    parser.add_argument("--filters", type=Path, help="a folder of the BSIF authors' .mat files")
    parser.add_argument("--bits", type=int, nargs="+", default=[64, 128, 256], help="to choose among")
    parser.add_argument("--enroll", type=int, default=4)
    parser.add_argument("--seed", type=int, default=0)
    options = vars(parser.parse_args(arguments))
    folder = options.pop("folder")
    if options.pop("london"):
        folder = write_jittered(options["out"] / "jittered")
    print(benchmark("periocular", folder, _SYSTEMS, progress=progress, **options))


if __name__ == "__main__":
    main()
