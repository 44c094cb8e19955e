"""Rendering on every core."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

import cv2
from joblib import Parallel, delayed

Result = TypeVar("Result")
# Renderer seeds of the training material. Measurements use others, so they never meet a training identity.
REGION_SEED, VESSEL_SEED, TRUE_MAP_SEED, TRACED_MAP_SEED = 1001, 1002, 1003, 1004


def on_all_cores(work: Callable[[Any], Result], items: Iterable[Any]) -> Iterator[Result]:
    """`work(item)` for each item, in order."""
    return Parallel(-1, return_as="generator", initializer=_single_threaded)(delayed(work)(item) for item in items)


def _single_threaded() -> None:
    cv2.setNumThreads(1)
