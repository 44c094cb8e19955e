"""Working through a batch on every core, in order and in flat memory."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

import numpy as np

from sclera_keras.errors import InputError, WriteError

Item = TypeVar("Item")
Result = TypeVar("Result")
MAX_MEGAPIXELS_IN_FLIGHT = 80  # in one batch. A photograph that is larger has the batch to itself.
_OVERHEAD_MEGAPIXELS = 4  # the memory that reading any photograph takes, as that of so many of its pixels
_MAX_UNSHARED_PRODUCTS = 2**18
# Reports on a batch as it goes by: takes the items, their number and what is being done.
Progress = Callable[[Iterable[Any], int, str], Iterable[Any]]


def silently(items: Iterable[Item], total: int, doing: str) -> Iterable[Item]:
    """The `Progress` that shows nothing."""
    return items


def cores() -> int:
    """How many cores this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def product_on_one_core(left: np.ndarray, right: np.ndarray, out: np.ndarray) -> np.ndarray:
    """Multiply two matrices into `out`, and return it, in pieces too small for OpenBLAS to share among threads.

    Its threads would spin for some tens of milliseconds afterwards, on the cores that LiteRT needs next.
    """
    rows, columns = out.shape
    step = max(1, _MAX_UNSHARED_PRODUCTS // max(len(right) * min(rows, columns), 1))
    for start in range(0, max(rows, columns), step):
        piece = slice(start, start + step)
        if rows >= columns:
            np.matmul(left[piece], right, out=out[piece])
        else:
            np.matmul(left, right[:, piece], out=out[:, piece])
    return out


def ordered_map(
    work: Callable[[Item], Result],
    items: Iterable[Item],
    threads: int | None = None,
    share_of: Callable[[Item], float] = lambda item: 0,
) -> Iterator[Result]:
    """As `map`, on threads. Unlike `Executor.map`, it runs only a few items ahead of its reader.

    Args:
        work: Takes an item to its result.
        items: The batch.
        threads: One for each core by default.
        share_of: How much of the memory an item takes. Those under way or unread take 1 at most, or are only one.

    Yields:
        The results, in the items' order.
    """
    threads = threads or cores()
    pending: deque[tuple[Future[Result], float]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for item in items:
            share = share_of(item)
            while pending and (len(pending) > threads or share + sum(taken for _, taken in pending) > 1):
                yield pending.popleft()[0].result()
            pending.append((pool.submit(work, item), share))
        while pending:
            yield pending.popleft()[0].result()


def each_file(
    work: Callable[[Item], Result], items: Iterable[Item], megapixels: Callable[[Item], float] = lambda item: 12
) -> Iterator[Result | InputError]:
    """As `ordered_map`, but a bad file does not end the batch, and memory is held by the pixels in flight.

    Args:
        work: Takes an item to its result.
        items: The batch.
        megapixels: An item's, once it is decoded. By default, those of a phone's photograph.

    Returns:
        For each item, its result or the `InputError` that it raised.

    Raises:
        WriteError: A result cannot be saved, and so no other could.
    """

    def attempt(item: Item) -> Result | InputError:
        try:
            return work(item)
        except WriteError:
            raise
        except InputError as error:
            return error

    def share_of(item: Item) -> float:
        return (megapixels(item) + _OVERHEAD_MEGAPIXELS) / MAX_MEGAPIXELS_IN_FLIGHT

    return ordered_map(attempt, items, share_of=share_of)
