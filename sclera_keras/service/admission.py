"""Who waits and who works: a bounded queue in front of a few threads."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, contextmanager
from typing import TypeVar

from sclera_keras.io.parallel import MAX_MEGAPIXELS_IN_FLIGHT
from sclera_keras.service.problems import Problem
from sclera_keras.service.settings import Limits

Result = TypeVar("Result")
CLIENT_GONE = 499  # nginx's status for a caller who hung up. Only the logs see it.
_RETRY_SECONDS = 2


class Admission:
    """Keeps memory flat under any load. Only the event loop's thread may use it."""

    def __init__(self, limits: Limits, threads: int) -> None:
        self._limits = limits
        self._threads = threads
        self._pool = ThreadPoolExecutor(threads, thread_name_prefix="recogniser")
        self._turnstile = asyncio.Lock()  # which is fair, so a large photograph is not overtaken for ever
        # Writers may all be waiting for another server's lock, so they leave a thread for verifications.
        self._writers = asyncio.Semaphore(max(threads - 1, 1))
        self._freed = asyncio.Event()
        self._working: list[float] = []  # the megapixels of each
        self._latest_start = 0.0
        self.requests = 0  # uploading, queued or being worked on
        self.bytes_held = 0  # of their bodies

    def is_stuck_for(self, seconds: float) -> bool:
        """Whether a request would have to wait, and none has begun for so long."""
        is_full = len(self._working) >= self._threads or self._turnstile.locked()
        return is_full and time.monotonic() - self._latest_start > seconds

    def check_room(self) -> None:
        """Raises `Problem` if one more request would be turned away."""
        if self.requests >= self._threads + self._limits.waiting:
            raise _busy()

    @contextmanager
    def place(self) -> Iterator[Callable[[int], None]]:
        """Hold a place for one request. Yields what to call with the length of each piece of its body.

        Both raise `Problem` when there is no room.
        """
        self.check_room()
        held = 0

        def hold(length: int) -> None:
            nonlocal held
            if self.bytes_held > held and self.bytes_held + length > self._limits.megabytes_held * 1e6:
                raise _busy()
            held += length
            self.bytes_held += length

        self.requests += 1
        try:
            yield hold
        finally:
            self.requests -= 1
            self.bytes_held -= held

    async def run(
        self, work: Callable[[], Result], megapixels: float, is_gone: Callable[[], Awaitable[bool]], writes: bool
    ) -> Result:
        """Do `work` on a thread, in turn, once its `megapixels` fit in memory, unless its caller `is_gone`."""
        async with AsyncExitStack() as held:
            try:
                async with asyncio.timeout(self._limits.queue_seconds):
                    if writes:
                        await held.enter_async_context(self._writers)
                    await self._take_turn(megapixels)
            except TimeoutError:
                raise _busy() from None
            held.callback(self._freed.set)
            held.callback(self._working.remove, megapixels)
            if await is_gone():
                raise gone()
            return await asyncio.get_running_loop().run_in_executor(self._pool, work)

    async def _take_turn(self, megapixels: float) -> None:
        async with self._turnstile:
            while not self._has_room_for(megapixels):
                self._freed.clear()
                await self._freed.wait()
            self._working.append(megapixels)
            self._latest_start = time.monotonic()

    def _has_room_for(self, megapixels: float) -> bool:
        fits = len(self._working) < self._threads and sum(self._working) + megapixels <= MAX_MEGAPIXELS_IN_FLIGHT
        return fits or not self._working


def gone() -> Problem:
    """For a caller who has hung up."""
    return Problem(CLIENT_GONE, "client_gone", "the caller hung up")


def _busy() -> Problem:
    return Problem(503, "busy", "too many requests are waiting: try again in a moment", _RETRY_SECONDS)
