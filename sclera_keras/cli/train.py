"""`train`."""

from dataclasses import asdict, replace
from pathlib import Path

import click

from sclera_keras.cli import console, options


@click.command()
@click.argument("stage", type=click.Choice(["sclera", "vessels", "scleranet"]))
@click.option("--data", type=options.DATASET, required=True, help="A folder of images and masks, or a manifest.")
@click.option("--out", type=options.FOLDER, required=True, help="Becomes a folder that --preset accepts.")
@click.option("--recipe", metavar="NAME", help="finetune (the default), cpu (the default for a --method) or paper.")
@click.option(
    "--method",
    metavar="NAME",
    help="Your own .keras file; or for sclera: segnet, unet, refinenet50, refinenet101, uss. "
    "For vessels: segnet, agt, max-curvature, line-tracking, coye, bcosfire.",
)
@options.imports
@options.mask_class
@click.option("--encoder", type=options.FILE, help="ImageNet weights (.safetensors) for RefineNet's ResNet.")
@click.option(
    "--split",
    metavar="FILE|all",
    help="From `dataset split`, or an earlier run's OUT. By default the split that `benchmark` takes; "
    "all keeps no subject for testing.",
)
@click.option("--steps", type=click.IntRange(1), help="In place of the recipe's number.")
@click.option("--batch", type=click.IntRange(1), help="In place of the recipe's, over all devices together.")
@click.option("--gaze-weight", type=click.FloatRange(0, 1000), help="ScleraNET's λ, in place of 1.")
@click.option("--preset", metavar="NAME|DIR", help="To start from: by default robust for finetune, else segnet.")
@options.seed
@options.as_json
def train(
    stage: str,
    data: Path,
    out: Path,
    recipe: str | None,
    method: str | None,
    mask_class: str | None,
    encoder: Path | None,
    split: str | None,
    steps: int | None,
    batch: int | None,
    gaze_weight: float | None,
    preset: str | None,
    seed: int,
    as_json: bool,
) -> None:
    """Train one stage of a preset on your photographs, or tune a classical method on them.

    The same command again resumes an interrupted run. TensorBoard logs go to OUT/logs. With TF_CONFIG set, it is one
    worker of that cluster.
    """
    from sclera_keras.datasets.layouts import root_of
    from sclera_keras.datasets.split_files import Split
    from sclera_keras.pipeline.methods import CLASSICAL, keras_method_of
    from sclera_keras.training.parts import chosen_split, divided, split_file

    def read_split() -> Split:
        parts = chosen_split(stage, data, split, mask_class)
        if split is None and parts.test:
            count = len(parts.training + parts.validation)
            console.note(f"Training on {count} photographs. {len(parts.test)} are kept for testing: see --split.")
        return parts

    if method is not None and method in CLASSICAL[stage]:
        options.start_tensorflow()
        from sclera_keras.training.tuning import adopt

        parts = read_split() if stage == "vessels" else Split([], [], [])  # USS learns nothing
        result = adopt(
            stage,
            method,
            parts.validation or parts.training,
            out,
            preset=preset or "segnet",
            predicted_masks=recipe == "paper",
            progress=console.progress,
            on_error=console.complain,
        )
    else:
        with options.quiet_start():
            from sclera_keras.training import fit, trainer
            from sclera_keras.training.forecast import describe_devices, with_forecast
            from sclera_keras.training.recipes import recipe_named

            strategy = trainer.default_strategy()
        own = keras_method_of(method) if method else None
        chosen = (
            recipe_named(stage, recipe or "cpu", None, encoder) if own else recipe_named(stage, recipe, method, encoder)
        )
        chosen = replace(chosen, batch=batch or trainer.shareable_batch(chosen.batch, strategy))
        if gaze_weight is not None:
            chosen = replace(chosen, gaze_weight=gaze_weight)
        parts = divided(stage, read_split(), chosen.validation_share, not chosen.as_published)
        console.note(describe_devices(strategy, chosen.batch))
        outcome = fit.train(
            stage,
            parts,
            out,
            chosen,
            method=own,
            preset=preset,
            steps=steps,
            seed=seed,
            strategy=strategy,
            progress=with_forecast(console.progress, console.note),
            on_error=console.complain,
        )
        result = asdict(outcome) | {"batch": chosen.batch}
    if any(parts):
        parts.write(split_file(out, stage), root_of(data))
    console.show(result | {"preset": str(out)}, as_json)
    console.finish()
