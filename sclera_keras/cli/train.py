"""`train`."""

from dataclasses import asdict
from pathlib import Path

import click

from sclera_keras.cli import console, options


@click.command()
@click.argument("stage", type=click.Choice(["sclera", "vessels", "scleranet"]))
@click.option("--data", type=options.FOLDER, required=True, help="SBVPI's layout, or a folder of images and masks.")
@click.option("--out", type=options.FOLDER, required=True, help="Becomes a folder that --preset accepts.")
@click.option(
    "--recipe", metavar="NAME", default="finetune", help="finetune, paper or cpu; for sclera also unet, unet-cpu."
)
@click.option("--steps", type=click.IntRange(1), help="In place of the recipe's number.")
@click.option("--preset", metavar="NAME|DIR", help="To start from: by default fast for finetune, and segnet otherwise.")
@options.seed
@options.as_json
def train(
    stage: str, data: Path, out: Path, recipe: str, steps: int | None, preset: str | None, seed: int, as_json: bool
) -> None:
    """Train one stage of a preset on your photographs.

    The same command again resumes an interrupted run. TensorBoard logs go to OUT/logs.
    """
    from sclera_keras.datasets import read_dataset
    from sclera_keras.training.recipes import recipe_named

    chosen, records = recipe_named(stage, recipe), read_dataset(data)
    options.start_tensorflow()
    from sclera_keras.training import fit

    outcome = fit.train(
        stage, records, out, chosen, preset=preset, steps=steps, seed=seed, progress=console.progress,
        on_error=console.complain,
    )  # fmt: skip
    console.show(asdict(outcome) | {"preset": out}, as_json)
    console.finish()
