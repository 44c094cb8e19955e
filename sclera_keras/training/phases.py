"""Recipes as data: a phase, the phases of one stage, and the stages of a preset."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import keras

from sclera_keras.errors import InputError
from sclera_keras.pipeline.limits import Limits
from sclera_keras.pipeline.presets import STAGES, Network, Settings
from sclera_keras.training.material import Workspace
from sclera_keras.training.objectives import Objective
from sclera_keras.training.optimizers import AdamW, PlainOptimizer
from sclera_keras.training.pools import EpochStream, Pool, PoolStream
from sclera_keras.training.whitening import Whitening

_VALIDATION_SEED = 0  # the same in every run, so that their validation losses compare


@dataclass(frozen=True)
class Phase:
    """A number of steps under one objective, with an optimizer of its own.

    Attributes:
        objective: The augmentation and the loss.
        pools: What is learned from.
        validation: Pools that share no subject or rendered identity with any that are learned from.
        steps: The number of updates.
        batch: The examples in a step, over all replicas.
        optimizer: Its schedule spans this phase.
        validate_every: The steps between validations. Each saves a checkpoint, so an interruption loses at most these.
        validation_batches: The batches in a validation. They are augmented, in the same way every time.
        patience: How many validations without a gain end the phase.
        validates_first: Validate before the first step too, so that a phase that only does harm changes no weight.
        in_epochs: Take every example in turn, and validate on each one once. Weights and `validation_batches` are then
            unused.
        folds: With `in_epochs`, how many augmented copies each example has. None never repeats one.
    """

    objective: Objective
    pools: tuple[Pool, ...]
    validation: tuple[Pool, ...]
    steps: int
    batch: int
    optimizer: AdamW | PlainOptimizer
    # A validation batch costs about a third of a step, so these two spend about 3 % of the time on validation.
    validate_every: int = 200
    validation_batches: int = 16
    patience: float = math.inf
    validates_first: bool = False
    in_epochs: bool = False
    folds: int | None = None

    def __post_init__(self) -> None:
        for name in ("steps", "batch", "validate_every", "validation_batches"):
            if getattr(self, name) < 1:
                raise InputError(f"a phase's `{name}` must be at least 1, got {getattr(self, name)}")
        for name in ("pools", "validation"):
            for progress in (0, 1):
                if not any(pool.weight_at(progress) for pool in getattr(self, name)):
                    raise InputError(f"a phase's `{name}` needs a pool with a weight above 0")

    def optimizer_for(self, steps: int) -> keras.optimizers.Optimizer:
        return self.optimizer.build(steps)

    def streams(self, workspace: Workspace, seed: int) -> tuple[PoolStream, PoolStream]:
        """Prepare the material, and give the streams for training and for validation."""
        if self.in_epochs:
            return (
                EpochStream(self.pools, workspace, self.batch, seed, self.folds),
                EpochStream(self.validation, workspace, self.batch, _VALIDATION_SEED),
            )
        return (
            PoolStream(self.pools, workspace, self.batch, self.steps, seed),
            PoolStream(self.validation, workspace, self.batch, self.validation_batches, _VALIDATION_SEED),
        )

    def shortened(self, steps: int, examples: int) -> "Phase":
        """A trial that runs the same code, with at most so many `steps`, and `examples` in any pool or batch."""
        return replace(
            self,
            pools=tuple(_smaller(pool, examples) for pool in self.pools),
            validation=tuple(_smaller(pool, examples) for pool in self.validation),
            steps=min(self.steps, steps),
            batch=min(self.batch, examples),
            validation_batches=1,
        )


@dataclass(frozen=True)
class StageRecipe:
    """How one network of a preset is trained.

    Attributes:
        network: Its architecture. If it has weights, training starts from them.
        phases: Each starts from the weights that validated best in the one before. With none, `network` is kept as is.
        needs: Earlier stages whose trained networks this one's material uses.
        temporary_batch_norm: Build a network that has no weights yet with `batch_norm=True`, and fold that into its
            convolutions after the last phase.
        whitening: For ScleraNET: fits its descriptor layer anew, after all else.
    """

    network: Network
    phases: tuple[Phase, ...]
    needs: tuple[str, ...] = ()
    temporary_batch_norm: bool = False
    whitening: Whitening | None = None

    def shortened(self, steps: int, examples: int) -> "StageRecipe":
        """A trial of the same network, with each phase `shortened`."""
        whitening = self.whitening and replace(self.whitening, pool=_smaller(self.whitening.pool, examples))
        phases = tuple(phase.shortened(steps, examples) for phase in self.phases)
        return replace(self, phases=phases, whitening=whitening)


@dataclass(frozen=True)
class PresetRecipe:
    """Everything but the seed that decides a preset. The `stages` are trained in their order."""

    settings: Settings
    stages: Mapping[str, StageRecipe]
    limits: Limits = field(default_factory=Limits)
    is_judged: bool = False  # as in `Preset`

    def __post_init__(self) -> None:
        if missing := [stage for stage in STAGES if stage not in self.stages]:
            raise InputError(f"the recipe has no stage {missing[0]}")
        earlier: set[str] = set()
        for stage, recipe in self.stages.items():
            if not (recipe.phases or recipe.network.arrays or recipe.network.classical):
                raise InputError(f"the stage {stage} has neither phases nor weights")
            if late := set(recipe.needs) - earlier:
                raise InputError(f"the stage {stage} needs {min(late)}, which does not come before it")
            earlier.add(stage)

    def shortened(self, steps: int, examples: int) -> "PresetRecipe":
        """A trial of the same networks, with each stage `shortened`."""
        return replace(self, stages={name: stage.shortened(steps, examples) for name, stage in self.stages.items()})


def _smaller(pool: Pool, examples: int) -> Pool:
    return replace(pool, count=min(pool.count or examples, examples))
