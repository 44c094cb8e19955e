"""The training loop: steps, validation, checkpoints, TensorBoard logs and early stopping."""

import math
from collections.abc import Callable, Generator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import NamedTuple

import keras
import tensorflow as tf

from sclera_keras.errors import InputError
from sclera_keras.training.checkpoint import Checkpoint
from sclera_keras.training.material import Workspace
from sclera_keras.training.phases import Phase
from sclera_keras.training.trainer import Trainer


class History(NamedTuple):
    """The steps that earlier calls took, the steps taken in all, and the step that validated best, with its loss."""

    resumed_from: int
    steps: int
    best_step: int
    validation_loss: float


def train_phase(
    name: str,
    build: Callable[[], keras.Model],
    phase: Phase,
    workspace: Workspace,
    *,
    seed: int,
    strategy: tf.distribute.Strategy,
    folder: Path,
    logs: Path,
) -> tuple[keras.Model, History]:
    """Train the network that `build` makes, and return it with the weights that validated best.

    It resumes from the checkpoint in `folder`, if there is one. `name` is for the progress bar.
    """
    training, validation = phase.streams(workspace, seed)
    keras.utils.set_random_seed(seed)
    trainer = Trainer(build, phase, phase.steps, strategy)
    checkpoint = Checkpoint(trainer, folder)
    resumed_from = checkpoint.step
    if phase.validates_first and not resumed_from:
        checkpoint.record(0, trainer.validate(validation.all_batches))

    def out_of_patience() -> bool:
        return checkpoint.step - checkpoint.best_step >= phase.patience * phase.validate_every

    def take(steps: range) -> Generator[float, None, None]:
        """Yields each step's loss."""
        batches = trainer.distributed(partial(training.batches, steps))
        writer = tf.summary.create_file_writer(str(logs)) if trainer.is_chief else tf.summary.create_noop_writer()
        with closing(writer):
            for step, batch in enumerate(batches, start=steps.start + 1):
                loss = float(trainer.step(*batch))
                with writer.as_default(step):
                    tf.summary.scalar("loss/training", loss)
                    if step % phase.validate_every == 0 or step == phase.steps:
                        validation_loss = trainer.validate(validation.all_batches)
                        tf.summary.scalar("loss/validation", validation_loss)
                        writer.flush()
                        checkpoint.record(step, validation_loss)
                yield loss
                if step == phase.steps or out_of_patience():
                    return

    steps_left = range(resumed_from, phase.steps)
    if steps_left and not out_of_patience():
        with closing(take(steps_left)) as losses:
            list(workspace.progress(losses, len(steps_left), f"Training {name}"))
    if not math.isfinite(checkpoint.best_loss):
        raise InputError("training diverged: the validation loss was never a number")
    checkpoint.restore_best()
    return trainer.network, History(resumed_from, checkpoint.step, checkpoint.best_step, checkpoint.best_loss)
