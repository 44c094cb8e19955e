"""Training a whole preset from its recipe, stage by stage and phase by phase."""

import hashlib
import json
import os
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path

import keras
import tensorflow as tf

from sclera_keras.errors import InputError, require
from sclera_keras.io.files import read_arrays, replacing, write_arrays
from sclera_keras.io.parallel import Progress, silently
from sclera_keras.models.folding import fold_batch_norm
from sclera_keras.pipeline.presets import Network, Preset
from sclera_keras.training import loop
from sclera_keras.training.checkpoint import Checkpoint
from sclera_keras.training.material import Workspace
from sclera_keras.training.phases import Phase, PresetRecipe, StageRecipe
from sclera_keras.training.pools import PoolStream
from sclera_keras.training.runs import check_writable, save_trained
from sclera_keras.training.trainer import Trainer, default_strategy, is_chief, shareable_batch

_VALIDATION_SEED = 0  # the same in every run, so that their validation losses compare


@dataclass(frozen=True)
class PhaseOutcome:
    """What a phase did.

    Attributes:
        stage: The stage that it trained.
        phase: Its number in that stage, from 1.
        batch: The phase's own, rounded up to a multiple of the number of replicas.
        resumed_from: The steps that earlier calls had taken.
        steps: The steps taken in all.
        best_step: The step whose weights were kept.
        validation_loss: The loss at that step.
    """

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
        on_phase: Hears of each phase as it ends, or is found to have ended in an earlier call.
    """

    work: Path
    seed: int = 0
    strategy: tf.distribute.Strategy | None = None
    progress: Progress = silently
    on_phase: Callable[[PhaseOutcome], None] = lambda outcome: None


def train_preset(recipe: PresetRecipe, out: str | os.PathLike[str], run: PresetRun) -> Preset:
    """Train every stage and write the preset. The same call again resumes, to the same weights.

    After a change to the recipe, only the changed phases and those that build on them are trained again.

    Args:
        recipe: The stages and their phases.
        out: The preset's folder, which also gives it its name.
        run: The work folder, the seed and the devices.

    Returns:
        The preset that was written.

    Raises:
        InputError: `out` or the work folder is a shipped preset, or a phase diverged.
        MissingExtra: The `train` extra is not installed.
        WriteError: A file cannot be written.
    """
    out = check_writable(Path(out))
    strategy = run.strategy or default_strategy()
    networks = train_stages(recipe, recipe.stages, replace(run, strategy=strategy))
    preset = Preset(out.resolve().name, recipe.settings, networks, recipe.limits)
    if is_chief(strategy):
        save_trained(preset, out)
    return preset


def train_stages(recipe: PresetRecipe, stages: Iterable[str], run: PresetRun) -> dict[str, Network]:
    """Train some of a recipe's stages. Processes that share a work folder may each train others at the same time.

    Args:
        recipe: The stages and their phases.
        stages: Which to train. Those that they need are trained first.
        run: The work folder, the seed and the devices.

    Returns:
        The trained networks by stage, the needed ones among them.

    Raises:
        InputError: A stage is unknown, the work folder is a shipped preset, or a phase diverged.
        MissingExtra: The `train` extra is not installed.
        WriteError: A file cannot be written.
    """
    wanted = set(stages)
    if unknown := wanted - set(recipe.stages):
        raise InputError(f"unknown stage {min(unknown)!r}: expected one of {', '.join(recipe.stages)}")
    for stage in reversed(list(recipe.stages)):
        if stage in wanted:
            wanted.update(recipe.stages[stage].needs)

    run = replace(run, strategy=run.strategy or default_strategy())
    networks: dict[str, Network] = {}
    for stage, stage_recipe in recipe.stages.items():
        if stage in wanted:
            needed = {name: networks[name] for name in stage_recipe.needs}
            networks[stage] = train_stage(stage, stage_recipe, run, needed)
    return networks


def train_stage(stage: str, recipe: StageRecipe, run: PresetRun, needed: dict[str, Network] | None = None) -> Network:
    """Train one network through its phases. The same call again resumes, to the same weights.

    Args:
        stage: Its name, for folders and progress bars.
        recipe: The network and its phases.
        run: The work folder, the seed and the devices.
        needed: The trained networks of the stages that the recipe `needs`.

    Returns:
        The trained network, with its kernels in float16 as a preset ships them.

    Raises:
        InputError: A needed network is missing, the work folder is a shipped preset, or a phase diverged.
        MissingExtra: The `train` extra is not installed.
        WriteError: A file cannot be written.
    """
    if not recipe.phases:
        return recipe.network
    needed = needed or {}
    if missing := set(recipe.needs) - set(needed):
        raise InputError(f"the stage {stage} needs the trained network of {min(missing)}")
    require("joblib", "train")
    require("tensorboard", "train")
    run = replace(run, strategy=run.strategy or default_strategy())
    workspace = Workspace(check_writable(run.work) / "material", needed, run.progress)

    network = recipe.network
    folds_batch_norm = recipe.temporary_batch_norm and not network.arrays
    if folds_batch_norm:
        network = replace(network, arguments={**network.arguments, "batch_norm": True})
    for number, phase in enumerate(recipe.phases, start=1):
        network = _PhaseRun(stage, number, phase, network, workspace, run).finish()

    model = network.build()
    if folds_batch_norm:
        model = fold_batch_norm(model)
    trained = recipe.network.with_weights_of(model, half=True)
    return recipe.whitening.fit(trained, workspace, run.seed) if recipe.whitening else trained


@dataclass(frozen=True)
class _PhaseRun:
    """One phase, with the network that it starts from."""

    stage: str
    number: int
    phase: Phase
    start: Network
    workspace: Workspace
    run: PresetRun

    def finish(self) -> Network:
        """Takes whatever steps are left. A phase that has ended needs neither its material nor its checkpoint."""
        folder = self.run.work / "phases" / f"{self.stage}-{self.number}-{self._signature()}"
        weights_file = folder / "weights.npz"
        outcome_file = folder / "outcome.json"  # written last, so it marks the phase as ended
        if outcome_file.exists():
            trained = replace(self.start, arrays=read_arrays(weights_file))
            outcome = PhaseOutcome(**json.loads(outcome_file.read_bytes()))
            outcome = replace(outcome, resumed_from=outcome.steps)
        else:
            trained, outcome = self._train(folder)
            if is_chief(self.run.strategy):
                write_arrays(weights_file, trained.arrays)
                with replacing(outcome_file) as draft:
                    draft.write_text(json.dumps(asdict(outcome), indent=2))
        self.run.on_phase(outcome)
        return trained

    def _train(self, folder: Path) -> tuple[Network, PhaseOutcome]:
        strategy = self.run.strategy or default_strategy()
        phase = replace(self.phase, batch=shareable_batch(self.phase.batch, strategy))
        # Not from the signature, so that two variants of a phase can be compared on the same batches.
        seed = int(_digest((self.run.seed, self.stage, self.number))[:7], 16)
        training = PoolStream(phase.pools, self.workspace, phase.batch, phase.steps, seed)
        validation = PoolStream(
            phase.validation, self.workspace, phase.batch, phase.validation_batches, _VALIDATION_SEED
        )
        plan = loop.Plan(
            name=f"{self.stage}, phase {self.number}",
            training=training.batches,
            validation=partial(validation.batches, range(phase.validation_batches)),
            steps=phase.steps,
            validate_every=phase.validate_every,
            logs=folder / "logs",
        )

        network: keras.Model = None

        def build() -> keras.Model:
            nonlocal network  # it must be built under the trainer's strategy, and is kept without the objective's heads
            network = self.start.build()
            return phase.objective.model_for(network)

        keras.utils.set_random_seed(seed)
        trainer = Trainer(build, phase, phase.steps, strategy)
        checkpoint = Checkpoint(trainer, folder / "checkpoint.npz")
        resumed_from = checkpoint.step
        loop.run(trainer, checkpoint, plan, self.run.progress)
        outcome = PhaseOutcome(
            stage=self.stage,
            phase=self.number,
            batch=phase.batch,
            resumed_from=resumed_from,
            steps=checkpoint.step,
            best_step=checkpoint.best_step,
            validation_loss=checkpoint.best_loss,
        )
        return self.start.with_weights_of(network), outcome

    def _signature(self) -> str:
        """Changes with anything that would make an earlier call's checkpoint wrong for this one."""
        start = (self.start.architecture, sorted(self.start.arguments.items()), self.start.digest)
        needed = sorted((stage, network.digest) for stage, network in self.workspace.networks.items())
        return _digest((self.phase, start, needed, self.run.seed))[:12]


def _digest(values: tuple) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()
