"""Running a LiteRT file, from any thread and after a fork. It loads neither TensorFlow nor Keras."""

import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

_Runner = Any  # LiteRT's `SignatureRunner`, which has no types


class LiteFunction:
    """The one signature of a LiteRT file.

    An interpreter takes one call at a time, so there are as many as calls have ever overlapped.

    Args:
        content: The file's bytes.
        threads: How many one call uses.
    """

    def __init__(self, content: bytes, threads: int = 1) -> None:
        self._content = content
        self._threads = threads
        # By process. A forked child lacks the threads of its parent's, so it may neither use them nor free them.
        self._idle: dict[int, list[_Runner]] = defaultdict(list)

    def __call__(self, **inputs: np.ndarray) -> dict[str, np.ndarray]:
        """Run it on `inputs`, by name, which have the shapes that it was converted at."""
        with self._borrowed() as run:
            return run(**inputs)

    @contextmanager
    def _borrowed(self) -> Iterator[_Runner]:
        idle = self._idle[os.getpid()]
        try:
            runner = idle.pop()
        except IndexError:
            runner = self._new_runner()
        yield runner
        idle.append(runner)

    def _new_runner(self) -> _Runner:
        from ai_edge_litert.interpreter import Interpreter

        return Interpreter(model_content=self._content, num_threads=self._threads).get_signature_runner()
