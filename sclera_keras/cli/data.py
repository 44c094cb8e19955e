"""`synth` and `dataset`."""

from functools import partial
from pathlib import Path

import click

from sclera_keras.cli import batches, console, options
from sclera_keras.errors import InputError

_PIXELS = click.IntRange(64, 4000)  # of a rendered photograph's width or height
_DEFAULT_PER_GAZE = 4
_MARKS = ("text", "grid", "fibres", "branches", "scratches", "dust", "shapes", "smears")  # `mark_patterns.PATTERNS`


@click.command()
@click.option("--out", type=options.FOLDER, required=True, help="A new or empty folder.")
@click.option("--identities", type=click.IntRange(1), default=10, help="Eyes; a subject has two.")
@click.option("--layout", type=click.Choice(["sbvpi", "cross-eyed"]), default="sbvpi")
@click.option(
    "--per-gaze",
    type=click.IntRange(1),
    default=_DEFAULT_PER_GAZE,
    help="Photographs of an eye at each of the four gazes.",
)
@click.option(
    "--size", type=(_PIXELS, _PIXELS), metavar="WIDTH HEIGHT", help="1500 850 for sbvpi, 900 800 for cross-eyed."
)
@click.option("--harsh", is_flag=True, help="Worse focus, noise, glare, exposure and roll.")
@click.option(
    "--lifelike", "is_lifelike", is_flag=True, help="As hard as real close-ups: faint vessels, glare, spectacles."
)
@click.option("--mark", type=click.Choice(_MARKS), help="Put one and the same mark of this kind on every photograph.")
@options.seed
@options.as_json
def synth(
    out: Path,
    identities: int,
    layout: str,
    per_gaze: int,
    size: tuple[int, int] | None,
    harsh: bool,
    is_lifelike: bool,
    mark: str | None,
    seed: int,
    as_json: bool,
) -> None:
    """Render a dataset of eyes.

    sbvpi has four gazes and exact masks. cross-eyed has eight visible and infrared pairs of each eye.
    """
    import numpy as np

    from sclera_keras.datasets import read_dataset
    from sclera_keras.datasets.search import image_files
    from sclera_keras.datasets.synthetic import capture, lifelike, spectra
    from sclera_keras.datasets.synthetic.dataset import write_eye
    from sclera_keras.datasets.synthetic.marks import Mark

    # Rendered files have the names of SBVPI's own.
    if out.is_dir() and image_files(out):
        raise InputError(f"{out}: the folder already holds images, which could be overwritten; choose another")
    if layout == "sbvpi":
        write = partial(write_eye, out, seed=seed, per_gaze=per_gaze, size=size or capture.FRAME, harsh=harsh)
        if is_lifelike:
            write = partial(write, cast=lifelike.identity, draw=lifelike.capture)
        if mark:
            write = partial(write, mark=Mark.draw(np.random.default_rng(seed), mark))
    elif harsh or is_lifelike or mark or per_gaze != _DEFAULT_PER_GAZE:
        raise click.UsageError("--harsh, --lifelike, --mark and --per-gaze are for the sbvpi layout")
    else:
        write = partial(spectra.write_periocular_eye, out, seed=seed, size=size or spectra.FRAME)
    written = list(batches.through(write, range(identities), "Rendering eyes"))
    photographs = read_dataset(out)
    summary = {"folder": out, "layout": layout, "identities": len(written), "photographs": len(photographs)}
    console.show(summary, as_json)


@click.group()
def dataset() -> None:
    """Look over a dataset, and divide it."""


@dataset.command()
@click.argument("folder", metavar="DIR", type=options.DATASET)
@options.mask_class
@options.as_json
def check(folder: Path, mask_class: str | None, as_json: bool) -> None:
    """Say what was found, and name every problem.

    Exits with 2 if there is one.
    """
    from sclera_keras.datasets import read_dataset
    from sclera_keras.datasets.check import find_problems, summarise

    records = [record.with_class("sclera", mask_class) for record in read_dataset(folder)]
    problems = find_problems(folder, records, console.progress)
    console.show({**summarise(records), "problems": problems if as_json else len(problems)}, as_json)
    if problems and not as_json:
        console.show(None, as_json, [{"": problem} for problem in problems])
    console.finish(console.BAD_INPUT if problems else 0)


@dataset.command()
@click.argument("folder", metavar="DIR", type=options.DATASET)
@click.option("--out", type=options.FILE, required=True, help="A new CSV file of path,part.")
@click.option("--task", type=options.TASK, help="Divide as the paper does for this task, in place of the two shares.")
@click.option("--test", type=options.SHARE, help="Share of the subjects to test on; by default the paper's 45 %.")
@click.option("--validation", type=options.SHARE, help="Share of the others to validate on; by default 15 %.")
@options.seed
@options.as_json
def split(
    folder: Path, out: Path, task: str | None, test: float | None, validation: float | None, seed: int, as_json: bool
) -> None:
    """Divide the subjects into training, validation and test parts, for `train --split`."""
    from sclera_keras.datasets import read_dataset
    from sclera_keras.datasets.layouts import root_of
    from sclera_keras.datasets.paper_splits import split_of
    from sclera_keras.datasets.split_files import TEST_SHARE, VALIDATION_SHARE, Split

    if out.exists():
        raise InputError(f"{out}: the file exists, and results may rest on it; choose another")
    if task and (test or validation):
        raise click.UsageError("--task sets the shares itself")
    if task:
        drawn = split_of(task, folder, seed=seed)
    else:
        drawn = Split.draw(read_dataset(folder), seed, test or TEST_SHARE, validation or VALIDATION_SHARE)
    drawn.write(out, root_of(folder))
    rows = [
        {"part": part, "subjects": len({record.subject for record in records}), "photographs": len(records)}
        for part, records in drawn._asdict().items()
    ]
    console.show({"split": out, "parts": rows}, as_json, rows)
