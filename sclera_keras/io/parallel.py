"""Working through a batch on every core, in order and in flat memory."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import Any, TypeVar

import cv2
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
    """How many cores this process may use, under its affinity and its container's quota."""
    return cv2.getNumberOfCPUs()  # as `joblib.cpu_count`, which takes 0.14 s to import


def _keep_libraries_within_quota() -> None:
    """BLAS, OpenMP and TensorFlow use a thread for each core of the host, whatever a container's quota."""
    if not hasattr(os, "sched_getaffinity") or cores() >= len(os.sched_getaffinity(0)):
        return
    from threadpoolctl import ThreadpoolController

    for library in ThreadpoolController().lib_controllers:
        library.set_num_threads(min(library.num_threads, cores()))
    for name in ("OMP_NUM_THREADS", "TF_NUM_INTRAOP_THREADS", "TF_NUM_INTEROP_THREADS"):  # for those not yet loaded
        os.environ.setdefault(name, str(cores()))


_keep_libraries_within_quota()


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
    """As `map`, on a thread for each core. Unlike `Executor.map`, it runs only a few items ahead of its reader.

    `share_of` gives the fraction of the memory that an item takes. Those under way or unread add up to 1 at most,
    unless there is only one. The reader may stop at any point, and need not close it.
    """
    items = iter(items)
    first_two = list(islice(items, 2))
    if len(first_two) < 2:
        yield from map(work, first_two)
        return
    items = chain(iter(first_two), items)
    del first_two  # an item may be a large picture
    threads = threads or cores()
    pending: deque[tuple[Future[Result], float]] = deque()
    pool = ThreadPoolExecutor(threads)
    is_abandoned = False
    try:
        for item in items:
            share = share_of(item)
            while pending and (len(pending) > threads or share + sum(taken for _, taken in pending) > 1):
                yield pending.popleft()[0].result()
            pending.append((pool.submit(work, item), share))
        while pending:
            yield pending.popleft()[0].result()
    except GeneratorExit:
        # The garbage collector may be closing this, on any thread and under any lock. A join there can deadlock.
        is_abandoned = True
        raise
    finally:
        pool.shutdown(wait=not is_abandoned, cancel_futures=True)


def each_file(
    work: Callable[[Item], Result], items: Iterable[Item], megapixels: Callable[[Item], float] = lambda item: 12
) -> Iterator[Result | InputError]:
    """As `ordered_map`, with memory shared out by each item's decoded `megapixels`.

    A bad file gives its `InputError` in place of a result. A `WriteError` is raised, since no other could be saved.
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
