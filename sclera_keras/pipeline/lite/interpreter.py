"""Running a LiteRT file, from any thread and after a fork. It loads neither TensorFlow nor Keras."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from sclera_keras.errors import DamagedFile


class LiteModel:
    """The signatures of a LiteRT file, given its `content` and, for messages, its `path`.

    An interpreter takes one call at a time, so overlapping calls get one each. A call uses `threads` threads if it is
    alone, and otherwise one.
    """

    def __init__(self, content: bytes, path: Path, threads: int = 1) -> None:
        self._content = content
        self._path = path
        self._threads = threads
        # By process. A forked child lacks the threads of its parent's interpreters, so may neither use nor free them.
        self._pools: dict[int, _Pool] = {}

    def run(self, signature: str, **inputs: ArrayLike) -> dict[str, np.ndarray]:
        """Run one signature on named inputs, which are converted to its dtypes. A failure is a `DamagedFile`."""
        try:
            with self._borrowed() as interpreter:
                return interpreter.run(signature, inputs)
        except (ValueError, RuntimeError, KeyError) as error:
            cause = str(error).strip().partition("\n")[0][:200]
            raise DamagedFile(f"{self._path}: the LiteRT file is damaged ({cause})") from None

    @contextmanager
    def _borrowed(self) -> Iterator["_Interpreter"]:
        pool = self._pools.setdefault(os.getpid(), _Pool())
        call = object()
        pool.calls.add(call)
        threads = self._threads if len(pool.calls) == 1 else 1
        idle = pool.idle.setdefault(threads, [])
        try:
            try:
                interpreter = idle.pop()
            except IndexError:
                interpreter = _Interpreter(self._content, threads)
            yield interpreter
            idle.append(interpreter)
        finally:
            pool.calls.remove(call)


class _Interpreter:
    def __init__(self, content: bytes, threads: int) -> None:
        from ai_edge_litert.interpreter import Interpreter

        self._interpreter = Interpreter(model_content=content, num_threads=threads)
        self._signatures: dict[str, tuple] = {}

    def run(self, signature: str, inputs: dict[str, ArrayLike]) -> dict[str, np.ndarray]:
        if signature not in self._signatures:
            runner = self._interpreter.get_signature_runner(signature)
            self._signatures[signature] = runner, runner.get_input_details()
        runner, details = self._signatures[signature]
        typed = {name: np.asarray(value, details[name]["dtype"], order="C") for name, value in inputs.items()}
        return runner(**typed)


@dataclass
class _Pool:
    """One process's interpreters. Each change is atomic, so there is no lock that a fork could leave held."""

    calls: set[object] = field(default_factory=set)
    idle: dict[int, list[_Interpreter]] = field(default_factory=dict)  # by their number of threads
