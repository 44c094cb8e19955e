"""What a run needs in order to resume, and the folder in which it finds that."""

import hashlib
import json
import math
import warnings
from dataclasses import fields, is_dataclass
from pathlib import Path

import numpy as np

from sclera_keras.errors import InputError, InputWarning
from sclera_keras.io.files import read_arrays, write_arrays
from sclera_keras.training.trainer import Trainer

_FILE_NAME = "checkpoint.npz"


def run_folder(parent: Path, name: str, *recipe: object) -> Path:
    """The folder `parent/name-HASH` of the run that `recipe` decides. It warns if only other runs are there."""
    digest = hashlib.sha256(json.dumps(recipe, default=_as_json, sort_keys=True).encode()).hexdigest()
    folder = parent / f"{name}-{digest[:16]}"
    others = sorted(str(file.parent) for file in parent.glob(f"{name}-*/{_FILE_NAME}"))
    if others and not folder.exists():
        message = (
            f"this run starts from step 0, in {folder}. The checkpoint in {' and in '.join(others)} is left as it is: "
            "it belongs to other data, another recipe or seed, or another release"
        )
        warnings.warn(message, InputWarning, stacklevel=2)
    return folder


def _as_json(value: object) -> object:
    """Like `dataclasses.asdict`, but with each class's name: two objectives or materials may have the same fields."""
    if is_dataclass(value):
        return {type(value).__name__: {field.name: getattr(value, field.name) for field in fields(value)}}
    if isinstance(value, np.ndarray):
        return hashlib.sha256(value.tobytes()).hexdigest()
    return repr(value)


class Checkpoint:
    """A trainer's whole state, and the best weights so far, in one file that is replaced in one step.

    If `folder` holds a checkpoint, the trainer's model and optimizer take its values.

    Attributes:
        step: The step of the last validation, or 0.
        best_step: The step with the lowest validation loss.
        best_loss: That loss, or infinity.
    """

    def __init__(self, trainer: Trainer, folder: Path) -> None:
        self._model = trainer.model
        self._path = folder / _FILE_NAME
        self._writes = trainer.is_chief
        # `variables` are the weights and the random state of any dropout. The file numbers them by position.
        self._variables = [*trainer.model.variables, *trainer.optimizer.variables]
        self._best_weights = trainer.model.get_weights()
        self.step = 0
        self.best_step = 0
        self.best_loss = math.inf
        if self._path.exists():
            self._load()

    def record(self, step: int, validation_loss: float) -> None:
        """Note a validation after `step` updates, and save. In a cluster, only the chief writes."""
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
