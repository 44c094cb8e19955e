"""A training run: from a folder of photographs to a preset."""

import hashlib
import json
import math
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import keras
import tensorflow as tf

from sclera_keras import models
from sclera_keras.datasets import Record, read_dataset
from sclera_keras.datasets.split_files import Split
from sclera_keras.errors import InputError, require
from sclera_keras.io.files import replacing
from sclera_keras.io.parallel import Progress, silently
from sclera_keras.pipeline.presets import Preset, Settings
from sclera_keras.training.checkpoint import Checkpoint
from sclera_keras.training.examples import ExampleMaker
from sclera_keras.training.recipes import DEFAULT_RECIPE, Recipe, recipe_named
from sclera_keras.training.runs import check_writable, divided, reraise
from sclera_keras.training.trainer import Trainer, default_strategy

if TYPE_CHECKING:
    from sclera_keras.training.inputs import Stream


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


def train(
    stage: str,
    data: str | os.PathLike[str] | Sequence[Record] | Split,
    out: str | os.PathLike[str],
    recipe: str | Recipe = DEFAULT_RECIPE,
    *,
    preset: str | os.PathLike[str] | None = None,
    steps: int | None = None,
    seed: int = 0,
    strategy: tf.distribute.Strategy | None = None,
    progress: Progress = silently,
    on_error: Callable[[InputError], None] = reraise,
) -> Outcome:
    """Train `stage` and write a preset to `out`, its other stages from `preset`. The same call again resumes.

    `on_error` is given each photograph that cannot be used; if it returns, training goes on without that one.
    Every worker of a `strategy` makes the same call, with an `out` that all of them can reach.
    """
    require("imgaug", "train")
    require("tensorboard", "train")
    from sclera_keras.training.inputs import Stream

    recipe, strategy = (
        recipe_named(stage, recipe) if isinstance(recipe, str) else recipe,
        strategy or default_strategy(),
    )
    records = read_dataset(data) if isinstance(data, str | os.PathLike) else data
    split = divided(stage, records, recipe.validation_share, seed)
    design, out = _design(stage, recipe, Preset.load(preset or recipe.start)), check_writable(Path(out))
    work = out / ".training" / f"{stage}-{_signature(split, recipe, design, stage, seed)}"

    maker = ExampleMaker(stage, design, work)
    parts = [maker.prepare(getattr(split, part), part, progress, on_error) for part in ("training", "validation")]
    identities = sorted({str(record.identity) for record in split.training}) if stage == "scleranet" else []
    training, validation = (Stream(examples, recipe, seed, identities) for examples in parts)

    def build() -> keras.Model:
        network = design.networks[stage].build()
        return models.with_identity_head(network, len(identities)) if identities else network

    total = steps or recipe.total_steps(len(parts[0]))
    keras.utils.set_random_seed(seed)
    trainer = Trainer(build, recipe, total, strategy)
    checkpoint = Checkpoint(trainer, work / "checkpoint.npz")
    resumed_from = checkpoint.step
    if recipe.network is None and not resumed_from:
        # Fine-tuning that only does harm leaves the weights as they were.
        checkpoint.record(0, trainer.validate(validation.validation))
    losses = _steps(trainer, training, validation, checkpoint, recipe, total, out / "logs" / stage)
    for _ in progress(losses, max(0, total - resumed_from), f"Training {stage}"):
        pass
    if not math.isfinite(checkpoint.best_loss):
        raise InputError("training diverged: the validation loss was never a number")

    checkpoint.restore_best()
    network = design.networks[stage].with_weights_of(trainer.model)
    arrays = {name: array for name, array in network.arrays.items() if not name.startswith("identity.")}
    trained = replace(design, name=out.resolve().name).with_stage(
        stage, replace(network, arrays=arrays), design.settings
    )
    outcome = Outcome(
        stage, len(parts[0]), len(parts[1]), resumed_from, checkpoint.step, checkpoint.best_step, checkpoint.best_loss,
        trained.fingerprint,
    )  # fmt: skip
    if trainer.is_chief:
        trained.save(out)
        with replacing(out / f"{stage}_run.json") as draft:
            draft.write_text(json.dumps(asdict(outcome) | {"seed": seed, "recipe": repr(recipe)}, indent=2))
    return outcome


def _steps(
    trainer: Trainer,
    training: "Stream",
    validation: "Stream",
    checkpoint: Checkpoint,
    recipe: Recipe,
    total: int,
    logs: Path,
) -> Iterator[float]:
    """Trains, yielding each step's loss. Each validation is logged and saved, and may stop the run early."""
    patience = recipe.patience * recipe.validate_every
    if checkpoint.step - checkpoint.best_step >= patience:
        return
    log = tf.summary.create_file_writer(str(logs)) if trainer.is_chief else tf.summary.create_noop_writer()
    batches = trainer.distributed(partial(training.training, range(checkpoint.step, total)))
    for step, batch in zip(range(checkpoint.step + 1, total + 1), batches, strict=False):
        loss = float(trainer.step(batch))
        with log.as_default(step):
            tf.summary.scalar("loss/training", loss)
            if step % recipe.validate_every == 0 or step == total:
                validation_loss = trainer.validate(validation.validation)
                tf.summary.scalar("loss/validation", validation_loss)
                log.flush()
                checkpoint.record(step, validation_loss)
        yield loss
        if checkpoint.step - checkpoint.best_step >= patience:
            return


def _design(stage: str, recipe: Recipe, start: Preset) -> Preset:
    """`start`, with the recipe's network and input size for this stage."""
    if recipe.network is None:
        if start.networks[stage].classical:
            raise InputError(f"{start.networks[stage].architecture} has no weights to fine-tune: choose a --recipe")
        return start
    network, settings = recipe.network, Settings()
    if recipe.input_size:
        settings = replace(settings, **{"sclera_size" if stage == "sclera" else "map_size": recipe.input_size})  # type: ignore[arg-type]
    if stage == "scleranet":
        network = replace(network, arguments={**network.arguments, "input_shape": [*settings.map_size, 1]})
    return start.with_stage(stage, network, settings)


def _signature(split: Split, recipe: Recipe, design: Preset, stage: str, seed: int) -> str:
    """Changes with anything that would make an earlier run's checkpoint or examples wrong for this one."""
    files = [
        [
            (str(path.resolve()), path.stat().st_size, path.stat().st_mtime_ns)
            for path in (record.path, *(mask.path for mask in record.masks.values()))
            if path.exists()
        ]
        for record in split.training + split.validation
    ]
    return hashlib.sha256(
        repr((files, len(split.training), recipe, design.fingerprint, stage, seed)).encode()
    ).hexdigest()[:12]
