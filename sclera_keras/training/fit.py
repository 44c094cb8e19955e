"""A training run: from a folder of photographs to a preset."""

import hashlib
import json
import math
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import keras
import tensorflow as tf

from sclera_keras import models
from sclera_keras.datasets import Record, read_dataset, splits
from sclera_keras.errors import InputError, require
from sclera_keras.parallel import Progress, silently
from sclera_keras.presets import Preset, shipped_presets
from sclera_keras.training.checkpoint import Checkpoint
from sclera_keras.training.examples import ExampleMaker
from sclera_keras.training.recipes import DEFAULT_RECIPE, Recipe, recipe_named


@dataclass(frozen=True)
class Outcome:
    """What a run did. The preset holds the weights of `best_step`."""

    stage: str
    training_examples: int
    validation_examples: int
    resumed_from: int
    steps: int
    best_step: int
    validation_loss: float
    fingerprint: str


def _raise(error: InputError) -> None:
    raise error


def train(
    stage: str,
    data: str | os.PathLike[str] | Sequence[Record],
    out: str | os.PathLike[str],
    recipe: str | Recipe = DEFAULT_RECIPE,
    *,
    preset: str | os.PathLike[str] | None = None,
    steps: int | None = None,
    seed: int = 0,
    progress: Progress = silently,
    on_error: Callable[[InputError], None] = _raise,
) -> Outcome:
    """Train `stage` and write a preset to `out`, its other stages from `preset`. The same call again resumes.

    `on_error` is given each photograph that cannot be used; if it returns, training goes on without that one.
    """
    require("imgaug", "train")
    require("tensorboard", "train")
    from sclera_keras.training.inputs import Stream

    out, recipe = Path(out), recipe_named(stage, recipe) if isinstance(recipe, str) else recipe
    if out.resolve() in [folder.resolve() for folder in shipped_presets().values()]:
        raise InputError(f"{out}: this is a shipped preset; choose another folder")
    records = _labelled(stage, read_dataset(data) if isinstance(data, str | os.PathLike) else data)
    design = _design(stage, recipe, Preset.load(preset or recipe.start))
    work = out / ".training" / f"{stage}-{_signature(records, recipe, design, stage, seed)}"

    hold_out = splits.hold_out_photographs if stage == "scleranet" else splits.hold_out_subjects
    maker, parts = ExampleMaker(stage, design, work), []
    for name, part in zip(("training", "validation"), hold_out(records, recipe.validation_share, seed), strict=True):
        examples, errors = maker.prepare(part, name, progress)
        for error in errors:
            on_error(error)
        if not examples:
            raise InputError(f"none of the {len(part)} {name} photographs gave an example")
        parts.append(examples)
    identities = sorted({str(record.identity) for record in records}) if stage == "scleranet" else []
    training, validation = (Stream(examples, recipe, seed, identities) for examples in parts)

    total = steps or recipe.total_steps(len(parts[0]))
    keras.utils.set_random_seed(seed)
    with _precision():
        network = design.networks[stage].build()
        model = models.with_identity_head(network, len(identities)) if identities else network
        recipe.compile(model, total)
    checkpoint = Checkpoint(model, work / "checkpoint.npz")
    resumed_from = checkpoint.step
    if recipe.network is None and not resumed_from:
        # Fine-tuning that only does harm leaves the weights as they were.
        checkpoint.record(0, model.evaluate(validation.validation(), verbose=0, return_dict=True)["loss"])
    losses = _steps(model, training.training, validation.validation(), checkpoint, recipe, total, out / "logs" / stage)
    for _ in progress(losses, max(0, total - resumed_from), f"Training {stage}"):
        pass
    if not math.isfinite(checkpoint.best_loss):
        raise InputError("training diverged: the validation loss was never a number")

    checkpoint.restore_best()
    networks = {**design.networks, stage: design.networks[stage].with_weights_of(network)}
    trained = replace(design, name=out.resolve().name, networks=networks)
    trained.save(out)
    outcome = Outcome(
        stage, len(parts[0]), len(parts[1]), resumed_from, checkpoint.step, checkpoint.best_step, checkpoint.best_loss,
        trained.fingerprint,
    )  # fmt: skip
    (out / f"{stage}_run.json").write_text(
        json.dumps(asdict(outcome) | {"seed": seed, "recipe": repr(recipe)}, indent=2)
    )
    return outcome


def _steps(
    model: keras.Model,
    batches: Callable[[int, int], tf.data.Dataset],
    validation: tf.data.Dataset,
    checkpoint: Checkpoint,
    recipe: Recipe,
    total: int,
    logs: Path,
) -> Iterator[float]:
    """Trains, yielding each step's loss. Each validation is logged and saved, and may stop the run early."""
    log, patience = tf.summary.create_file_writer(str(logs)), recipe.patience * recipe.validate_every
    if checkpoint.step - checkpoint.best_step >= patience:
        return
    for step, batch in enumerate(batches(checkpoint.step, total), start=checkpoint.step + 1):
        model.reset_metrics()
        loss = model.train_on_batch(*batch, return_dict=True)["loss"]
        with log.as_default(step):
            tf.summary.scalar("loss/training", loss)
            if step % recipe.validate_every == 0 or step == total:
                validation_loss = model.evaluate(validation, verbose=0, return_dict=True)["loss"]
                tf.summary.scalar("loss/validation", validation_loss)
                checkpoint.record(step, validation_loss)
        yield loss
        if checkpoint.step - checkpoint.best_step >= patience:
            return


def _labelled(stage: str, records: Sequence[Record]) -> list[Record]:
    if stage == "scleranet":
        labelled = [record for record in records if record.identity]
        if len({record.identity for record in labelled}) < 2:
            raise InputError("scleranet needs at least 2 eyes: name files as SBVPI does, or give each eye a folder")
        return labelled
    labelled = [record for record in records if stage in record.masks]
    if not labelled:
        raise InputError(f"none of the {len(records)} photographs has a {stage} mask: expected <stem>_{stage}.png")
    return labelled


def _design(stage: str, recipe: Recipe, start: Preset) -> Preset:
    """`start`, with the recipe's network and input size for this stage."""
    network, settings = recipe.network or start.networks[stage], start.settings
    if stage == "sclera" and recipe.network:
        settings = replace(settings, second_look=False)  # a network trained on sclera masks alone finds no iris
    if recipe.input_size:
        settings = replace(settings, **{"sclera_size" if stage == "sclera" else "map_size": recipe.input_size})  # type: ignore[arg-type]
    if stage == "scleranet":
        network = replace(network, arguments={**network.arguments, "input_shape": [*settings.map_size, 1]})
    return replace(start, settings=settings, networks={**start.networks, stage: network})


def _signature(records: Sequence[Record], recipe: Recipe, design: Preset, stage: str, seed: int) -> str:
    """Changes with anything that would make an earlier run's checkpoint or examples wrong for this one."""
    paths = [path for record in records for path in (record.path, *(mask.path for mask in record.masks.values()))]
    files = [(str(path.resolve()), path.stat().st_size, path.stat().st_mtime_ns) for path in paths]
    return hashlib.sha256(repr((files, recipe, design.fingerprint, stage, seed)).encode()).hexdigest()[:12]


@contextmanager
def _precision() -> Iterator[None]:
    """Mixed precision for the models that are built and compiled inside, where there is a GPU."""
    before = keras.config.dtype_policy()
    if tf.config.list_physical_devices("GPU"):
        keras.config.set_dtype_policy("mixed_float16")
    try:
        yield
    finally:
        keras.config.set_dtype_policy(before)
