"""The training loop: steps, validation, checkpoints, TensorBoard logs and early stopping."""

import math
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import tensorflow as tf

from sclera_keras.errors import InputError
from sclera_keras.io.parallel import Progress
from sclera_keras.training.checkpoint import Checkpoint
from sclera_keras.training.trainer import ShardedBatches, Trainer


@dataclass(frozen=True)
class Plan:
    """What one run of the loop is to do.

    Attributes:
        name: What is being trained, for the progress bar.
        training: Takes a range of steps from 0, and then the arguments of `ShardedBatches`. A step's batch must depend
            on its number alone, or a resumed run would differ.
        validation: The same batches at every call.
        steps: The number of the last step.
        validate_every: The steps between validations. The last step is validated too.
        logs: The folder for TensorBoard.
        patience: How many validations without a gain stop the run.
    """

    name: str
    training: Callable[[range, int, int, int], tf.data.Dataset]
    validation: ShardedBatches
    steps: int
    validate_every: int
    logs: Path
    patience: float = math.inf


def run(trainer: Trainer, checkpoint: Checkpoint, plan: Plan, progress: Progress) -> None:
    """Train from the checkpoint's step to the end, and leave the model with the weights that validated best.

    Args:
        trainer: Holds the model.
        checkpoint: That of `trainer`. It is saved at every validation.
        plan: The batches, and when to validate and stop.
        progress: Is given each step's loss.

    Raises:
        InputError: No validation gave a finite loss.
        WriteError: The checkpoint cannot be saved.
    """
    steps_left = max(0, plan.steps - checkpoint.step)
    for _ in progress(_steps(trainer, checkpoint, plan), steps_left, f"Training {plan.name}"):
        pass
    if not math.isfinite(checkpoint.best_loss):
        raise InputError("training diverged: the validation loss was never a number")
    checkpoint.restore_best()


def _steps(trainer: Trainer, checkpoint: Checkpoint, plan: Plan) -> Iterator[float]:
    """Trains, yielding each step's loss."""

    def out_of_patience() -> bool:
        return checkpoint.step - checkpoint.best_step >= plan.patience * plan.validate_every

    if out_of_patience():
        return
    steps = range(checkpoint.step, plan.steps)
    batches = trainer.distributed(partial(plan.training, steps))
    writer = tf.summary.create_file_writer(str(plan.logs)) if trainer.is_chief else tf.summary.create_noop_writer()
    with closing(writer):
        for steps_before, batch in zip(steps, batches, strict=False):
            step = steps_before + 1
            loss = float(trainer.step(batch))
            with writer.as_default(step):
                tf.summary.scalar("loss/training", loss)
                if step % plan.validate_every == 0 or step == plan.steps:
                    validation_loss = trainer.validate(plan.validation)
                    tf.summary.scalar("loss/validation", validation_loss)
                    writer.flush()
                    checkpoint.record(step, validation_loss)
            yield loss
            if out_of_patience():
                return
