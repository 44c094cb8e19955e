"""Whether a request would work now."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from sclera_keras.service.admission import Admission
from sclera_keras.service.problems import Problem, problem_of

TIMEOUT = 5  # seconds


class Health:
    """Runs `check`, which raises what a verification would. Anyone may ask, so those who ask together share one run."""

    def __init__(self, check: Callable[[], None], admission: Admission) -> None:
        self._admission = admission
        self._check = check
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="health")
        self._latest: asyncio.Future[Problem | None] | None = None

    async def require(self) -> None:
        """Raises a `Problem` with status 503 unless all is well."""
        self._admission.check_room()
        if self._admission.is_stuck_for(TIMEOUT):
            raise Problem(503, "unresponsive", f"no thread has come free in {TIMEOUT} s")
        if self._latest is None or self._latest.done():
            self._latest = asyncio.get_running_loop().run_in_executor(self._thread, self._problem)
        try:
            problem = await asyncio.wait_for(asyncio.shield(self._latest), TIMEOUT)
        except TimeoutError:
            raise Problem(503, "unresponsive", f"the gallery or the model gave no answer in {TIMEOUT} s") from None
        if problem:
            raise Problem(503, problem.code, str(problem))

    def _problem(self) -> Problem | None:
        try:
            self._check()
        except Exception as error:
            return problem_of(error)
        return None
