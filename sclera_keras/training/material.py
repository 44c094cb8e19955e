"""Training material: what a recipe names as data, and the files that it becomes. This never loads TensorFlow."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import cv2
import numpy as np
from joblib import Parallel, delayed

from sclera_keras.io.files import write_arrays
from sclera_keras.io.parallel import Progress, cores, silently

if TYPE_CHECKING:
    from sclera_keras.pipeline.presets import Network

Arrays = Mapping[str, np.ndarray]
_MIN_FILES_FOR_PROCESSES = 8  # starting the processes takes about as long as rendering this many pictures


class ExampleReader(Protocol):
    """Prepared material. It is read one example at a time, so that memory stays flat."""

    def __len__(self) -> int:
        """The number of examples."""

    def read(self, index: int, rng: np.random.Generator) -> tuple:
        """One example, as the tuple of arrays that the objective takes. All pools of a phase give the same shapes.

        Several threads call this at once. `rng` must be its only source of randomness.
        """


@dataclass(frozen=True)
class Workspace:
    """What material is prepared with.

    Attributes:
        folder: Keeps its files, for all phases and recipes.
        networks: The trained networks of the stages that this stage `needs`.
        progress: Reports on the work.
    """

    folder: Path
    networks: Mapping[str, "Network"] = field(default_factory=dict)
    progress: Progress = silently

    def files(
        self, name: str, numbers: Sequence[int], make: Callable[[int], Arrays], *, parallel: bool = True
    ) -> list[Path]:
        """An .npz file of `make(number)` for each number. Missing ones are made, in other processes if `parallel`.

        `name` must differ wherever `make` has other settings. The first file is always made, and its digest is part of
        the folder's name, so a change to the renderer that shows in that file renews them all.
        """
        folder = self.folder / f"{name}-{_digest(make(numbers[0]))}"
        paths = {number: folder / f"{number}.npz" for number in numbers}
        missing = {number: path for number, path in paths.items() if not path.exists()}
        if missing:
            processes = cores() if parallel and len(missing) > _MIN_FILES_FOR_PROCESSES else 1
            workers = Parallel(processes, return_as="generator", initializer=_use_one_thread)
            with closing(workers(delayed(_write)(make, number, path) for number, path in missing.items())) as written:
                list(self.progress(written, len(missing), f"Preparing {name}"))
        return [paths[number] for number in numbers]


class Material(Protocol):
    """A source of examples. Make it a frozen dataclass: a phase is trained afresh when one of its fields changes."""

    def prepare(self, count: int | None, workspace: Workspace) -> ExampleReader:
        """Make whichever of the first `count` examples are not yet on disk. None is all of them."""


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
