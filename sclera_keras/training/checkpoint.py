"""All that a run needs to go on after an interruption, in one file that is replaced whole."""

import math
from pathlib import Path

import numpy as np

from sclera_keras.errors import InputError
from sclera_keras.io.files import read_arrays, write_arrays
from sclera_keras.training.trainer import Trainer


class Checkpoint:
    """The weights, the optimizer's state, the step, and the best weights that validation has seen.

    Args:
        trainer: Its model and optimizer take the stored values, if there are any.
        path: The .npz file, which need not exist yet.

    Attributes:
        step: That of the last validation, or 0.
        best_step: That of the lowest validation loss.
        best_loss: That loss, or infinity.

    Raises:
        InputError: The file is damaged, or is that of another model or optimizer.
    """

    def __init__(self, trainer: Trainer, path: Path) -> None:
        self._model = trainer.model
        self._path = path
        self._writes = trainer.is_chief
        # The file numbers these by position, so the order is part of its format.
        self._variables = [*trainer.model.weights, *trainer.optimizer.variables]
        self._best_weights = trainer.model.get_weights()
        self.step = 0
        self.best_step = 0
        self.best_loss = math.inf
        if path.exists():
            self._load()

    def record(self, step: int, validation_loss: float) -> None:
        """Note a validation, and save. In a cluster, only the chief writes.

        Args:
            step: The number of updates so far.
            validation_loss: That of the model as it now is.

        Raises:
            WriteError: The file cannot be written.
        """
        self.step = step
        if validation_loss < self.best_loss:
            self.best_step = step
            self.best_loss = validation_loss
            self._best_weights = self._model.get_weights()
        if self._writes:
            write_arrays(self._path, self._arrays())

    def restore_best(self) -> None:
        """Give the model the weights of `best_step`."""
        self._model.set_weights(self._best_weights)

    def _arrays(self) -> dict[str, np.ndarray]:
        arrays = {f"now{index}": variable.numpy() for index, variable in enumerate(self._variables)}
        arrays |= {f"best{index}": array for index, array in enumerate(self._best_weights)}
        arrays["steps"] = np.array([self.step, self.best_step])
        arrays["best_loss"] = np.array(self.best_loss)
        return arrays

    def _load(self) -> None:
        stored = read_arrays(self._path, "checkpoint")
        stored_shapes = {name: array.shape for name, array in stored.items()}
        if stored_shapes != {name: array.shape for name, array in self._arrays().items()}:
            # A GPU's optimizer holds a loss scale, and a CPU's does not.
            raise InputError(
                f"{self._path}: the checkpoint is of another network or precision: "
                "resume on the kind of device that began the run, or delete the file"
            )
        for index, variable in enumerate(self._variables):
            variable.assign(stored[f"now{index}"])
        self._best_weights = [stored[f"best{index}"] for index in range(len(self._best_weights))]
        self.step, self.best_step = stored["steps"].tolist()
        self.best_loss = float(stored["best_loss"])
