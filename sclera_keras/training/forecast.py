"""Telling the user, early in a run, what it runs on and how long it will take."""

import shutil
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import tensorflow as tf

from sclera_keras.io.parallel import Progress, cores

_TRACED_STEPS = 2  # which are slow, and say nothing of the rest
_TIMED_STEPS = 10
_TIMED_SECONDS = 30


def describe_devices(strategy: tf.distribute.Strategy, batch: int) -> str:
    """One line that says which devices the run uses."""
    gpus = tf.config.list_physical_devices("GPU")
    names = [tf.config.experimental.get_device_details(gpu).get("device_name", gpu.name) for gpu in gpus]
    line = f"Training on {', '.join(names)}" if gpus else f"Training on the CPU ({cores()} cores)"
    if strategy.num_replicas_in_sync > 1:
        line += f": {strategy.num_replicas_in_sync} replicas share a batch of {batch}"
    if not gpus and shutil.which("nvidia-smi"):
        line += '. This machine has an NVIDIA driver, but TensorFlow sees no GPU: run pip install ".[gpu]"'
    return line


def with_forecast(
    progress: Progress, say: Callable[[str], None], clock: Callable[[], float] = time.monotonic
) -> Progress:
    """Wrap `progress` so that it times the first training steps, and calls `say` with how long the run will take."""

    def timed(steps: Iterable[Any], total: int) -> Iterator[Any]:
        began = None
        for done, step in enumerate(steps, start=1):
            if done == _TRACED_STEPS:
                began = clock()
            elif began is not None:
                seconds, counted = clock() - began, done - _TRACED_STEPS
                if counted == _TIMED_STEPS or seconds > _TIMED_SECONDS or done == total:
                    each = seconds / counted
                    say(f"A step takes {each:.2f} s, so expect about {_in_words(each * total)} for {total:,} steps")
                    began = None
            yield step

    return lambda items, total, doing: progress(
        timed(items, total) if doing.startswith("Training") else items, total, doing
    )


def _in_words(seconds: float) -> str:
    for unit, length in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:.0f} {unit}"
    return f"{seconds:.0f} seconds"
