"""Whether a request would work now."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from sclera_keras.service.problems import Problem, problem_of

_TIMEOUT = 5  # seconds


class Health:
    """Anyone may ask, so those who ask together share one check, on a thread that no request waits for.

    Args:
        check: Raises what a request would.
    """

    def __init__(self, check: Callable[[], None]) -> None:
        self._check = check
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="health")
        self._latest: asyncio.Future[Problem | None] | None = None

    async def require(self) -> None:
        """Raises a `Problem` with status 503 unless all is well."""
        if self._latest is None or self._latest.done():
            self._latest = asyncio.get_running_loop().run_in_executor(self._thread, self._problem)
        try:
            problem = await asyncio.wait_for(asyncio.shield(self._latest), _TIMEOUT)
        except TimeoutError:
            raise Problem(503, "unresponsive", f"the gallery or the model gave no answer in {_TIMEOUT} s") from None
        if problem:
            raise Problem(503, problem.code, str(problem))

    def _problem(self) -> Problem | None:
        try:
            self._check()
        except Exception as error:
            return problem_of(error)
        return None
