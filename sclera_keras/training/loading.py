"""Reading and augmenting a prepared example, here or in other processes, which never load TensorFlow."""

import signal
import threading
from pathlib import Path

import numpy as np
from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

from sclera_keras.training.augmentation import augment

_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENCV_FOR_THREADS_NUM": "1"}
_IDLE_SECONDS = 120  # after which a process ends; the next example starts another

# By number of processes. Not loky's reusable executor, which the caller's own `joblib.Parallel` would take over.
_executors: dict[int, ProcessPoolExecutor] = {}
_executors_lock = threading.Lock()


def load_example(path: Path, augmentation: str | None, seed: int, processes: int = 1) -> tuple[np.ndarray, np.ndarray]:
    """The uint8 image and class numbers in an example's file, under a key of `AUGMENTATIONS` or as they are.

    Several threads may call this at once. imgaug holds the GIL, so only `processes` above 1 use more than one core.
    """
    if augmentation and processes > 1:
        try:
            return _executor(processes).submit(load_example, path.absolute(), augmentation, seed).result()
        except BrokenProcessPool:
            _executors.pop(processes, None)  # so that a resumed run gets new processes
            raise
    layers = np.load(path)
    image = np.ascontiguousarray(layers[..., :-1])
    classes = np.ascontiguousarray(layers[..., -1])
    return augment(augmentation, image, classes, seed) if augmentation else (image, classes)


def _executor(processes: int) -> ProcessPoolExecutor:
    with _executors_lock:
        if processes not in _executors:
            _executors[processes] = ProcessPoolExecutor(
                processes, timeout=_IDLE_SECONDS, initializer=_leave_ctrl_c_to_the_parent, env=_ONE_THREAD
            )
        return _executors[processes]


def _leave_ctrl_c_to_the_parent() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
