"""All that a run needs to go on after an interruption, in one file that is replaced whole."""

import math
from pathlib import Path

import numpy as np

from sclera_keras.io.files import read_arrays, write_arrays
from sclera_keras.training.trainer import Trainer


class Checkpoint:
    """The weights, the optimizer, the step, and the best weights that validation has seen. Resumes from `path`."""

    def __init__(self, trainer: Trainer, path: Path) -> None:
        self._model, self._path, self._writes = trainer.model, path, trainer.is_chief
        model = trainer.model
        self._variables = [*model.weights, *trainer.optimizer.variables]
        self.step, self.best_step, self.best_loss, self._best = 0, 0, math.inf, model.get_weights()
        if path.exists():
            stored = read_arrays(path, "checkpoint")
            for index, variable in enumerate(self._variables):
                variable.assign(stored[f"now{index}"])
            self._best = [stored[f"best{index}"] for index in range(len(self._best))]
            self.step, self.best_step = stored["steps"].tolist()
            self.best_loss = float(stored["best_loss"])

    def record(self, step: int, validation_loss: float) -> None:
        """Note a validation, and save."""
        self.step = step
        if validation_loss < self.best_loss:
            self.best_step, self.best_loss, self._best = step, validation_loss, self._model.get_weights()
        if not self._writes:
            return
        arrays = {f"now{index}": variable.numpy() for index, variable in enumerate(self._variables)}
        arrays |= {f"best{index}": array for index, array in enumerate(self._best)}
        write_arrays(
            self._path, arrays | {"steps": np.array([step, self.best_step]), "best_loss": np.array(self.best_loss)}
        )

    def restore_best(self) -> None:
        self._model.set_weights(self._best)
