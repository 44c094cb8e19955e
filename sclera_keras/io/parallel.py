"""Working through a batch on every core, in order and in flat memory."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

from sclera_keras.errors import InputError, WriteError

Item = TypeVar("Item")
Result = TypeVar("Result")
_MAX_READERS = 4  # each thread holds a decoded photograph, and TensorFlow spreads one over further cores
# Reports on a batch as it goes by: takes the items, their number and what is being done.
Progress = Callable[[Iterable[Any], int, str], Iterable[Any]]


def silently(items: Iterable[Item], total: int, doing: str) -> Iterable[Item]:
    """The `Progress` that shows nothing."""
    return items


def cores() -> int:
    """How many cores this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def ordered_map(work: Callable[[Item], Result], items: Iterable[Item], threads: int | None = None) -> Iterator[Result]:
    """As `map`, on threads. Unlike `Executor.map`, it runs only a few items ahead of its reader.

    Args:
        work: Takes an item to its result.
        items: The batch.
        threads: One for each core by default.

    Yields:
        The results, in the items' order.
    """
    threads = threads or cores()
    pending: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def each_file(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result | InputError]:
    """As `ordered_map`, but a bad file does not end the batch.

    Args:
        work: Takes an item to its result.
        items: The batch.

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

    return ordered_map(attempt, items, min(cores(), _MAX_READERS))
