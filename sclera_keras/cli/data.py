"""`synth`."""

from functools import partial
from pathlib import Path

import click

from sclera_keras.cli import batches, console, options
from sclera_keras.errors import InputError

_SIDE = click.IntRange(64, 4000)


@click.command()
@click.option("--out", type=options.FOLDER, required=True, help="A new or empty folder.")
@click.option("--identities", type=click.IntRange(1), default=10, help="Eyes; a subject has two.")
@click.option("--layout", type=click.Choice(["sbvpi", "cross-eyed"]), default="sbvpi")
@click.option("--per-gaze", type=click.IntRange(1), default=4, help="Photographs of an eye at each of the four gazes.")
@click.option("--size", type=(_SIDE, _SIDE), metavar="WIDTH HEIGHT", help="1500 850 for sbvpi, 900 800 for cross-eyed.")
@click.option("--harsh", is_flag=True, help="Worse focus, noise, glare, exposure and roll.")
@options.seed
@options.as_json
def synth(
    out: Path,
    identities: int,
    layout: str,
    per_gaze: int,
    size: tuple[int, int] | None,
    harsh: bool,
    seed: int,
    as_json: bool,
) -> None:
    """Render a dataset of eyes.

    sbvpi has four gazes and exact masks. cross-eyed has eight visible and infrared pairs of each eye.
    """
    from sclera_keras.datasets import read_dataset
    from sclera_keras.datasets.search import image_files
    from sclera_keras.synthetic import capture, spectra
    from sclera_keras.synthetic.dataset import write_eye

    # Rendered files have the names of SBVPI's own.
    if out.is_dir() and image_files(out):
        raise InputError(f"{out}: the folder already holds images, which could be overwritten; choose another")
    if layout == "sbvpi":
        write = partial(write_eye, out, seed=seed, per_gaze=per_gaze, size=size or capture.FRAME, harsh=harsh)
    elif harsh or per_gaze != 4:
        raise click.UsageError("--harsh and --per-gaze are for the sbvpi layout")
    else:
        write = partial(spectra.write_periocular_eye, out, seed=seed, size=size or spectra.FRAME)
    eyes = len(list(batches.through(write, range(identities), "Rendering eyes")))
    console.show({"folder": out, "layout": layout, "identities": eyes, "photographs": len(read_dataset(out))}, as_json)
