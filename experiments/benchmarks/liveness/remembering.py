"""Making and reading each frame once, since many attempts share it."""

import hashlib
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import joblib
import numpy as np

from sclera_keras import Pipeline
from sclera_keras.eye import Description
from sclera_keras.pipeline import EyeReader

Result = TypeVar("Result")


class RememberingReader(EyeReader):
    """The default pipeline, for files' bytes. It keeps what it reads in the `work` folder."""

    def __init__(self, work: Path) -> None:
        self.pipeline = Pipeline.from_preset()
        self._work = work
        work.mkdir(parents=True, exist_ok=True)

    @property
    def fingerprint(self) -> str:
        return self.pipeline.fingerprint

    def read_eyes(self, photograph: Any, pictures: bool = False, nearest_only: bool = False) -> list[Description]:
        def read() -> list[Description]:
            eyes = self.pipeline.read_eyes(photograph, nearest_only=True)
            return [eye._replace(descriptor=np.zeros(0), gaze="") for eye in eyes]  # which no template needs

        return self.kept(f"{self.fingerprint}-{hashlib.sha256(photograph).hexdigest()}", read)

    def kept(self, name: str, make: Callable[[], Result]) -> Result:
        """What `make` gave the first time that this `name` was asked for."""
        file = self._work / name
        if not file.exists():
            joblib.dump(make(), draft := file.with_name(f"{name}.{uuid.uuid4()}"), compress=1)
            draft.rename(file)
        return joblib.load(file)
