"""Reading and augmenting a batch of examples, here or in other processes, which never load TensorFlow."""

import signal
import threading
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

from sclera_keras.training.augmentation import augment

# An example's file, and the seed of its augmentation or None.
Draw = tuple[Path, int | None]

_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENCV_FOR_THREADS_NUM": "1"}
_IDLE_SECONDS = 120  # after which a process ends; the next batch starts another

# By number of processes. Not loky's reusable executor, which the caller's own `joblib.Parallel` takes for its own.
_executors: dict[int, ProcessPoolExecutor] = {}
_executors_lock = threading.Lock()


def load_batch(draws: Sequence[Draw], augmentation: str, processes: int = 1) -> tuple[np.ndarray, np.ndarray]:
    """Read and augment examples. Several threads may call this at once.

    Args:
        draws: Each example's file, with the seed of its augmentation, or None to leave it as it is.
        augmentation: A key of `augmentation.AUGMENTATIONS`.
        processes: Above 1, the work goes to one of this many. imgaug holds the interpreter's lock, so threads alone
            use one core.

    Returns:
        uint8 images (batch, rows, columns, channels) and class numbers (batch, rows, columns).
    """
    if processes > 1:
        try:
            return _executor(processes).submit(load_batch, draws, augmentation).result()
        except BrokenProcessPool:
            _executors.pop(processes, None)  # so that a resumed run gets new processes
            raise
    examples = [_load(path, augmentation, seed) for path, seed in draws]
    images, classes = zip(*examples, strict=True)
    return np.stack(images), np.stack(classes)


def _load(path: Path, augmentation: str, seed: int | None) -> tuple[np.ndarray, np.ndarray]:
    layers = np.load(path)
    image = np.ascontiguousarray(layers[..., :-1])
    classes = np.ascontiguousarray(layers[..., -1])
    if seed is None:
        return image, classes
    return augment(augmentation, image, classes, seed)


def _executor(processes: int) -> ProcessPoolExecutor:
    with _executors_lock:
        if processes not in _executors:
            _executors[processes] = ProcessPoolExecutor(
                processes, timeout=_IDLE_SECONDS, initializer=_leave_ctrl_c_to_the_parent, env=_ONE_THREAD
            )
        return _executors[processes]


def _leave_ctrl_c_to_the_parent() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
