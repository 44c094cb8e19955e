"""The recipe of a whole preset, as data: its stages, and the phases that each is trained in."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import keras

from sclera_keras.errors import InputError
from sclera_keras.models.layers import Tensor
from sclera_keras.pipeline.limits import Limits
from sclera_keras.pipeline.presets import STAGES, Network, Settings
from sclera_keras.training.objectives import Objective
from sclera_keras.training.optimizers import AdamW
from sclera_keras.training.pools import Pool
from sclera_keras.training.whitening import Whitening


@dataclass(frozen=True)
class Phase:
    """A number of steps under one objective, with an optimizer of its own. It is a `trainer.StepRecipe`.

    Attributes:
        objective: The augmentation and the loss.
        pools: What is learned from.
        validation: Pools that share no subject or rendered identity with any that are learned from.
        steps: The number of updates.
        batch: The examples in a step, over all replicas.
        optimizer: Its schedule spans this phase.
        validate_every: The steps between validations. Each saves a checkpoint, so an interruption loses at most these.
        validation_batches: The batches in a validation. They are augmented, in the same way every time.

    Raises:
        InputError: A number is below 1, or either set of pools has no weight.
    """

    objective: Objective
    pools: tuple[Pool, ...]
    validation: tuple[Pool, ...]
    steps: int
    batch: int
    optimizer: AdamW
    # A validation batch costs about a third of a step, so these two spend about 3 % of the time on validation.
    validate_every: int = 200
    validation_batches: int = 16

    def __post_init__(self) -> None:
        for name in ("steps", "batch", "validate_every", "validation_batches"):
            if getattr(self, name) < 1:
                raise InputError(f"a phase's `{name}` must be at least 1, got {getattr(self, name)}")
        for name in ("pools", "validation"):
            for progress in (0, 1):
                if not any(pool.weight_at(progress) for pool in getattr(self, name)):
                    raise InputError(f"a phase's `{name}` needs a pool with a weight above 0")

    def prepare(self, model: keras.Model) -> None:
        """See `StepRecipe.prepare`. A phase trains every layer as it is."""

    def optimizer_for(self, steps: int) -> keras.optimizers.Optimizer:
        """See `StepRecipe.optimizer_for`."""
        return self.optimizer.build(steps)

    def inputs_and_targets(self, batch: tuple) -> tuple[Tensor, Tensor]:
        """See `StepRecipe.inputs_and_targets`. The objective augments a `pools.SeededBatch`."""
        examples, seed = batch
        return self.objective.augment(examples, seed)

    def losses(self, outputs: Tensor, targets: Tensor) -> Tensor:
        """See `StepRecipe.losses`."""
        return self.objective.losses(outputs, targets)

    def shortened(self, steps: int, examples: int) -> "Phase":
        """This phase cut down to a trial.

        Args:
            steps: The most steps.
            examples: The most examples in any pool or batch.

        Returns:
            A phase that runs the same code, and learns next to nothing.
        """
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


@dataclass(frozen=True)
class PresetRecipe:
    """All that decides a preset's weights, but for the seed.

    Attributes:
        settings: The preset's.
        stages: By name, in the order in which they are trained.
        limits: The preset's.

    Raises:
        InputError: A stage is missing, would be left with no weights, or needs one that does not come before it.
    """

    settings: Settings
    stages: Mapping[str, StageRecipe]
    limits: Limits = field(default_factory=Limits)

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
        """This recipe cut down to a trial.

        Args:
            steps: The most steps in a phase.
            examples: The most examples in any pool or batch.

        Returns:
            A recipe with the same networks and phases.
        """

        def shorter(recipe: StageRecipe) -> StageRecipe:
            whitening = recipe.whitening and replace(recipe.whitening, pool=_smaller(recipe.whitening.pool, examples))
            phases = tuple(phase.shortened(steps, examples) for phase in recipe.phases)
            return replace(recipe, phases=phases, whitening=whitening)

        return replace(self, stages={stage: shorter(recipe) for stage, recipe in self.stages.items()})


def _smaller(pool: Pool, examples: int) -> Pool:
    return replace(pool, count=min(pool.count or examples, examples))
