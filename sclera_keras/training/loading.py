"""Reading and augmenting a batch of examples, here or in other processes, which never load TensorFlow."""

import signal
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from joblib.externals.loky import get_reusable_executor

from sclera_keras.training.augmentation import augment

# An example's file, and the seed of its augmentation or None.
Draw = tuple[Path, int | None]
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENCV_FOR_THREADS_NUM": "1"}


def load_batch(draws: Sequence[Draw], augmentation: str, processes: int = 1) -> tuple[np.ndarray, np.ndarray]:
    """Images and class numbers, stacked. imgaug holds the interpreter's lock, so only processes use more cores."""
    if processes > 1:
        pool = get_reusable_executor(processes, timeout=120, initializer=_leave_ctrl_c_to_the_parent, env=_ONE_THREAD)
        return pool.submit(load_batch, draws, augmentation).result()
    images, classes = zip(*(_load(path, augmentation, seed) for path, seed in draws), strict=True)
    return np.stack(images), np.stack(classes)


def _load(path: Path, augmentation: str, seed: int | None) -> tuple[np.ndarray, np.ndarray]:
    layers = np.load(path)
    image, classes = np.ascontiguousarray(layers[..., :-1]), np.ascontiguousarray(layers[..., -1])
    return (image, classes) if seed is None else augment(augmentation, image, classes, seed)


def _leave_ctrl_c_to_the_parent() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
