"""Timing calls on a machine whose speed drifts."""

import time
from collections.abc import Callable

import numpy as np

_WARM_UP_CALLS = 2


def times_of(*calls: Callable[[], object], repeats: int) -> np.ndarray:
    """Seconds (repeats, calls), once each is warm. The calls take turns, so that a drift affects them all."""
    times = np.zeros((_WARM_UP_CALLS + repeats, len(calls)))
    for turn, index in np.ndindex(times.shape):
        began = time.perf_counter()
        calls[index]()
        times[turn, index] = time.perf_counter() - began
    return times[_WARM_UP_CALLS:]


def medians(*calls: Callable[[], object], repeats: int = 21) -> list[float]:
    """The median seconds of each of the `calls`."""
    return np.median(times_of(*calls, repeats=repeats), axis=0).tolist()


def median_seconds(call: Callable[[], object], repeats: int = 21) -> float:
    """As `medians`, for one `call`."""
    return medians(call, repeats=repeats)[0]
