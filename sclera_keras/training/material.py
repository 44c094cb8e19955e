"""Training material: what a recipe names as data, and the files that it becomes. This never loads TensorFlow."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import cv2
import numpy as np

from sclera_keras.io.files import write_arrays
from sclera_keras.io.parallel import Progress, cores, silently

if TYPE_CHECKING:
    from sclera_keras.pipeline.presets import Network

Arrays = Mapping[str, np.ndarray]
_MIN_FILES_FOR_PROCESSES = 8  # starting the processes takes about as long as rendering this many pictures


class ExampleReader(Protocol):
    """Prepared material, read one example at a time so that memory stays flat."""

    def __len__(self) -> int:
        """The number of examples."""

    def read(self, index: int, rng: np.random.Generator) -> tuple:
        """Read one example. Several threads call this at once.

        Args:
            index: Which one.
            rng: The only source of any choice that is left to make.

        Returns:
            The named tuple of arrays that the objective takes. Shapes and dtypes are the same in all pools of a phase.
        """


@dataclass(frozen=True)
class Workspace:
    """What material is prepared with.

    Attributes:
        folder: Where its files are kept, for all phases and recipes.
        networks: The trained networks of the stages that this stage `needs`.
        progress: Reports on the work.
    """

    folder: Path
    networks: Mapping[str, "Network"] = field(default_factory=dict)
    progress: Progress = silently

    def files(
        self, name: str, numbers: Sequence[int], make: Callable[[int], Arrays], *, parallel: bool = True
    ) -> list[Path]:
        """Keep one file for each number, making only those that are missing.

        The first is always made, and its digest is part of the folder's name. So a change to the renderer that shows in
        that one file renews them all.

        Args:
            name: Their folder. It must differ wherever `make` is given other settings.
            numbers: Which files are wanted: one or more.
            make: Gives a file's arrays, from its number alone.
            parallel: Whether `make` may be sent to other processes, one for each core.

        Returns:
            The files in the order of `numbers`, for `io.files.read_arrays`.

        Raises:
            WriteError: The disk is full, or the folder cannot be written to.
        """
        from joblib import Parallel, delayed

        folder = self.folder / f"{name}-{_digest(make(numbers[0]))}"
        paths = {number: folder / f"{number}.npz" for number in numbers}
        missing = {number: path for number, path in paths.items() if not path.exists()}
        if missing:
            processes = cores() if parallel and len(missing) > _MIN_FILES_FOR_PROCESSES else 1
            workers = Parallel(processes, return_as="generator", initializer=_use_one_thread)
            written = workers(delayed(_write)(make, number, path) for number, path in missing.items())
            for _ in self.progress(written, len(missing), f"Preparing {name}"):
                pass
        return [paths[number] for number in numbers]


class Material(Protocol):
    """A source of examples. Make it a frozen dataclass: a phase is known by its `repr`."""

    def prepare(self, count: int | None, workspace: Workspace) -> ExampleReader:
        """Make whatever is not yet on disk.

        Args:
            count: How many examples at most. None is all, for material that has an end.
            workspace: Keeps the files.

        Returns:
            The examples.
        """


def _digest(arrays: Arrays) -> str:
    digest = hashlib.sha256()
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype} {array.shape}".encode())
        digest.update(array.tobytes())
    return digest.hexdigest()[:12]


def _write(make: Callable[[int], Arrays], number: int, path: Path) -> None:
    write_arrays(path, make(number))


def _use_one_thread() -> None:
    cv2.setNumThreads(1)
