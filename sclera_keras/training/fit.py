"""Training one stage: from a folder of photographs to a preset."""

import json
import os
import shutil
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

from sclera_keras.datasets import Record
from sclera_keras.datasets.layouts import root_of
from sclera_keras.datasets.split_files import Split
from sclera_keras.errors import InputError, require
from sclera_keras.io.files import replacing
from sclera_keras.io.parallel import Progress, silently
from sclera_keras.pipeline.graph.own_models import OwnModel
from sclera_keras.pipeline.methods import Method, with_method
from sclera_keras.pipeline.presets import Network, Preset, Settings, check_writable
from sclera_keras.pipeline.shipped_networks import preset_holding
from sclera_keras.training.checkpoint import run_folder
from sclera_keras.training.examples import Example, ExampleMaker
from sclera_keras.training.inputs import Photographs
from sclera_keras.training.loop import train_phase
from sclera_keras.training.material import Workspace
from sclera_keras.training.parts import chosen_split, divided, eyes_of, inherit_splits, split_file
from sclera_keras.training.recipes import DEFAULT_RECIPE, Recipe, recipe_named
from sclera_keras.training.runs import reraise, save_trained
from sclera_keras.training.trainer import default_strategy, is_chief, shareable_batch, wait_for_workers
from sclera_keras.training.tuning import best_sclera_threshold

_PAPERS_CROP = 0.01  # at run time


@dataclass(frozen=True)
class Outcome:
    """What a run did.

    Attributes:
        stage: The stage that it trained.
        training_examples: How many it learned from. For vessels, a photograph gives several.
        validation_examples: How many were held out.
        resumed_from: The steps that earlier calls had taken.
        steps: The steps taken in all.
        best_step: The step whose weights the preset holds.
        validation_loss: The loss at that step.
        fingerprint: The new preset's.
    """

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
    split: str | os.PathLike[str] | None = None,
    method: Method | None = None,
    preset: str | os.PathLike[str] | None = None,
    steps: int | None = None,
    seed: int = 0,
    strategy: tf.distribute.Strategy | None = None,
    cache: str | os.PathLike[str] | None = None,
    progress: Progress = silently,
    on_error: Callable[[InputError], None] = reraise,
) -> Outcome:
    """Train one stage and write a preset. The same call again resumes, to the same weights.

    Args:
        stage: `sclera`, `vessels` or `scleranet`.
        data: A dataset's folder or manifest; records, of which a part is held out for validation; or a `Split`.
        out: The new preset's folder. It also takes the checkpoint and the TensorBoard logs.
        recipe: A `Recipe`, or the name of one in `RECIPES`, whose batch is then rounded up to suit the replicas.
        split: For a folder or manifest: a split file, or `all` to keep no subject for testing. By default the split
            that `dataset` and `benchmark` take.
        method: Your own Keras model or its `.keras` file, in place of the recipe's network. A copy is trained.
        preset: The name or folder of the preset that supplies the other stages. By default, the recipe's `start`.
            For `sclera` also `unet` or `refinenet`, to fine-tune that shipped network.
        steps: In place of the recipe's number.
        seed: Decides the first weights and every batch, but not the split.
        strategy: By default, `default_strategy()`. Every worker makes the same call, and must reach `out`.
        cache: A folder that keeps the prepared examples, for runs to share. It holds pieces of the photographs. By
            default they go inside `out`, and are erased when the run ends.
        progress: Reports on examples and steps.
        on_error: Is given each photograph that cannot be used. If it returns, training goes on without that one.

    Returns:
        What the run did.

    Raises:
        InputError: The data cannot teach this stage, a name is unknown, `out` is a shipped preset, or the run diverged.
        MissingExtra: The `train` extra is not installed.
        WriteError: A file cannot be written.
    """
    require("tensorboard", "train")
    strategy = strategy or default_strategy()
    if isinstance(recipe, str):
        recipe = recipe_named(stage, recipe)
        recipe = replace(recipe, batch=shareable_batch(recipe.batch, strategy))
    if isinstance(data, str | os.PathLike):
        parts = chosen_split(stage, data, split)
    elif split is not None:
        raise InputError("`split` divides a dataset's folder or manifest, and not records")
    else:
        parts = data if isinstance(data, Split) else Split(list(data), [], [])
    parts = divided(stage, parts, recipe.validation_share, by_subject=not recipe.as_published)
    start = preset_holding(stage, preset or recipe.start)
    design = _design(stage, recipe, start, method)
    out = check_writable(Path(out))
    photographs = [[_description_of(record) for record in part] for part in (parts.training, parts.validation)]
    folder = run_folder(out / ".training", stage, recipe, photographs, design.fingerprint, seed)

    scratch = out / ".training" / f"examples-{stage}"
    maker = ExampleMaker(stage, design, Path(cache or scratch), recipe.as_published, recipe.clips_labels)
    training_examples = maker.prepare(parts.training, "training", progress, on_error)
    validation_examples = maker.prepare(parts.validation, "validation", progress, on_error)
    if recipe.as_published and stage == "vessels":
        patches = training_examples + validation_examples
        training_examples, validation_examples = _draw_patches(patches, recipe, seed)
    identities = eyes_of(parts.training) if stage == "scleranet" else []
    training = Photographs(training_examples, recipe.augmentation, identities)
    validation = Photographs(validation_examples, None, identities)
    phase = recipe.phase(training, validation, steps or recipe.total_steps(len(training)), len(identities))

    network = design.networks[stage]
    if isinstance(network, OwnModel):
        keras.utils.set_random_seed(seed)  # for any dropout in the copy
        with strategy.scope():
            network = network.copied(stage)
    workspace = Workspace(scratch, progress=progress)
    model, history = train_phase(
        stage, network.build, phase, workspace, seed=seed, strategy=strategy, folder=folder, logs=out / "logs" / stage
    )

    settings = design.settings
    if recipe.as_published and stage == "sclera":
        held_out = (validation.read(index, np.random.default_rng(seed)) for index in range(len(validation)))
        settings = replace(settings, sclera_threshold=best_sclera_threshold(model, held_out))
    trained = design.with_stage(stage, _with_weights(network, stage, model), settings)
    trained = replace(trained, name=out.resolve().name)
    outcome = Outcome(stage, len(training), len(validation), *history, trained.fingerprint)
    wait_for_workers(strategy)  # none may still be reading the examples
    if is_chief(strategy):
        save_trained(trained, out)
        inherit_splits(start, stage, out)
        if isinstance(data, str | os.PathLike):
            parts.write(split_file(out, stage), root_of(data))
        with replacing(out / f"{stage}_run.json") as draft:
            draft.write_text(json.dumps(asdict(outcome) | {"seed": seed, "recipe": repr(recipe)}, indent=2))
        if scratch.exists():
            shutil.rmtree(scratch)  # a preset gets shared, and the examples are pieces of the photographs
    return outcome


def _description_of(record: Record) -> tuple:
    """Changes with a photograph's files and labels, but not with the working directory."""
    masks = {part: (mask.channel, mask.label) for part, mask in record.masks.items()}
    return record.file_stamps(), record.identity, record.gaze, masks


def _design(stage: str, recipe: Recipe, start: Preset, method: Method | None = None) -> Preset:
    """`start`, with the method or else the recipe's network for this stage, and the settings that go with it."""
    design = _recipes_design(stage, recipe, start) if method is None else with_method(start, stage, method)
    if recipe.as_published and stage == "vessels":
        return replace(design, settings=replace(design.settings, augmentation_crop=_PAPERS_CROP))
    return design


def _recipes_design(stage: str, recipe: Recipe, start: Preset) -> Preset:
    if recipe.network is None:
        if start.networks[stage].classical:
            raise InputError(f"{start.networks[stage].architecture} has no weights to fine-tune: choose a --recipe")
        return start
    settings = Settings()
    if recipe.input_size and stage == "sclera":
        settings = replace(settings, sclera_size=recipe.input_size)
    elif recipe.input_size:
        settings = replace(settings, map_size=recipe.input_size)
    network = recipe.network
    if stage == "scleranet":
        network = replace(network, arguments={**network.arguments, "input_shape": [*settings.map_size, 1]})
    return start.with_stage(stage, network, settings)


def _draw_patches(patches: list[Example], recipe: Recipe, seed: int) -> tuple[list[Example], list[Example]]:
    """At most the recipe's number of them, as those for training and those for validation."""
    drawn = [patches[index] for index in np.random.default_rng(seed).permutation(len(patches))[: recipe.patches]]
    count = max(1, round(recipe.validation_share * len(drawn)))
    return drawn[count:], drawn[:count]


def _with_weights(network: Network, stage: str, model: keras.Model) -> Network:
    """`network` with the trained weights, less any identity head, which knows only the training eyes."""
    if isinstance(network, OwnModel):
        return network.holding(stage, network.original)
    arrays = network.with_weights_of(model).arrays
    return replace(network, arrays={name: array for name, array in arrays.items() if not name.startswith("identity.")})
