"""Training a whole preset from its recipe, stage by stage and phase by phase."""

import hashlib
import json
import os
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

import tensorflow as tf

from sclera_keras.errors import InputError, require
from sclera_keras.io.files import read_arrays, replacing, write_arrays
from sclera_keras.io.parallel import Progress, silently
from sclera_keras.models.folding import fold_batch_norm
from sclera_keras.pipeline.presets import Network, Preset, check_writable
from sclera_keras.training.checkpoint import run_folder
from sclera_keras.training.loop import train_phase
from sclera_keras.training.material import Workspace
from sclera_keras.training.phases import Phase, PresetRecipe, StageRecipe
from sclera_keras.training.runs import save_trained
from sclera_keras.training.trainer import default_strategy, is_chief, shareable_batch


@dataclass(frozen=True)
class PhaseOutcome:
    """A phase's number in its stage, from 1; its batch, rounded up to suit the replicas; and its `loop.History`."""

    stage: str
    phase: int
    batch: int
    resumed_from: int
    steps: int
    best_step: int
    validation_loss: float


@dataclass(frozen=True)
class PresetRun:
    """What all the stages of a run share.

    Attributes:
        work: The folder for material, checkpoints and logs. Recipes may share one.
        seed: Decides the first weights and every batch. It is 0 or more.
        strategy: By default, `default_strategy()`. Every worker makes the same call, and must reach `work`.
        progress: Reports on material and steps.
        on_phase: Is called when a phase ends, and for each phase that an earlier call finished.
    """

    work: Path
    seed: int = 0
    strategy: tf.distribute.Strategy = field(default_factory=default_strategy)
    progress: Progress = silently
    on_phase: Callable[[PhaseOutcome], None] = lambda outcome: None


def train_preset(recipe: PresetRecipe, out: str | os.PathLike[str], run: PresetRun) -> Preset:
    """Train every stage, and write the preset to the folder `out`. The same call again resumes, to the same weights.

    After a change to the recipe, only the changed phases and those that build on them are trained again.
    """
    out = check_writable(Path(out))
    networks = train_stages(recipe, recipe.stages, run)
    preset = Preset(out.resolve().name, recipe.settings, networks, recipe.limits, is_judged=recipe.is_judged)
    if is_chief(run.strategy):
        save_trained(preset, out)
    return preset


def train_stages(recipe: PresetRecipe, stages: Iterable[str], run: PresetRun) -> dict[str, Network]:
    """Train some stages, and those that they need. Processes that share a work folder may train others meanwhile."""
    wanted = set(stages)
    if unknown := wanted - set(recipe.stages):
        raise InputError(f"unknown stage {min(unknown)!r}: expected one of {', '.join(recipe.stages)}")
    for stage in reversed(list(recipe.stages)):
        if stage in wanted:
            wanted.update(recipe.stages[stage].needs)

    networks: dict[str, Network] = {}
    for stage, stage_recipe in recipe.stages.items():
        if stage in wanted:
            needed = {name: networks[name] for name in stage_recipe.needs}
            networks[stage] = train_stage(stage, stage_recipe, run, needed)
    return networks


def train_stage(stage: str, recipe: StageRecipe, run: PresetRun, needed: dict[str, Network] | None = None) -> Network:
    """Train one network through its phases, given the trained networks that it `needs`. Its kernels are float16."""
    if not recipe.phases:
        return recipe.network
    needed = needed or {}
    if missing := set(recipe.needs) - set(needed):
        raise InputError(f"the stage {stage} needs the trained network of {min(missing)}")
    require("tensorboard", "train")
    workspace = Workspace(check_writable(run.work) / "material", needed, run.progress)

    network = recipe.network
    folds_batch_norm = recipe.temporary_batch_norm and not network.arrays
    if folds_batch_norm:
        network = replace(network, arguments={**network.arguments, "batch_norm": True})
    for number, phase in enumerate(recipe.phases, start=1):
        network = _finish_phase(stage, number, phase, network, workspace, run)

    model = network.build()
    if folds_batch_norm:
        model = fold_batch_norm(model)
    trained = recipe.network.with_weights_of(model, half=True)
    return recipe.whitening.fit(trained, workspace, run.seed) if recipe.whitening else trained


def _finish_phase(
    stage: str, number: int, phase: Phase, start: Network, workspace: Workspace, run: PresetRun
) -> Network:
    """Take whatever steps are left. A finished phase needs neither its material nor the device that trained it."""
    folder = run_folder(run.work / "phases", f"{stage}-{number}", phase, start, dict(workspace.networks), run.seed)
    weights_file = folder / "weights.npz"
    outcome_file = folder / "outcome.json"  # written last, so it marks the phase as finished
    if outcome_file.exists():
        outcome = PhaseOutcome(**json.loads(outcome_file.read_bytes()))
        run.on_phase(replace(outcome, resumed_from=outcome.steps))
        return replace(start, arrays=read_arrays(weights_file))

    phase = replace(phase, batch=shareable_batch(phase.batch, run.strategy))
    # The seed does not depend on the phase's settings, so two variants can be compared on the same batches.
    seed = int(hashlib.sha256(f"{(run.seed, stage, number)}".encode()).hexdigest()[:7], 16)
    name = f"{stage}, phase {number}"
    model, history = train_phase(
        name, start.build, phase, workspace, seed=seed, strategy=run.strategy, folder=folder, logs=folder / "logs"
    )
    trained = start.with_weights_of(model)
    outcome = PhaseOutcome(stage, number, phase.batch, *history)
    if is_chief(run.strategy):
        write_arrays(weights_file, trained.arrays)
        with replacing(outcome_file) as draft:
            draft.write_text(json.dumps(asdict(outcome), indent=2))
    run.on_phase(outcome)
    return trained
