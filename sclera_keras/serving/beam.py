"""An Apache Beam transform from files to masks and templates."""

import io
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from sclera_keras.errors import InputError, require
from sclera_keras.eye import Quality
from sclera_keras.io import images
from sclera_keras.matching.features import extract
from sclera_keras.pipeline import Pipeline
from sclera_keras.pipeline.presets import DEFAULT_PRESET

require("apache_beam", "beam")
import apache_beam as beam  # noqa: E402
from apache_beam.io.filesystem import BeamIOError  # noqa: E402
from apache_beam.io.filesystems import FileSystems  # noqa: E402
from apache_beam.utils.shared import Shared  # noqa: E402


@dataclass(frozen=True)
class ReadEye:
    """One photograph. The pictures are the files that `segment` writes. Templates are None where it is unusable."""

    path: str
    quality: Quality
    gaze: str
    fingerprint: str
    sclera_png: bytes = field(repr=False)
    vessels_png: bytes = field(repr=False)
    descriptor: np.ndarray | None = field(repr=False)
    features: bytes | None = field(repr=False)  # the geometric matcher's: see `Features.from_bytes`


class BadFile(NamedTuple):
    path: str
    error: str


class ReadEyes(beam.PTransform):
    """Paths, on any file system that Beam knows, to two outputs: `eyes` of `ReadEye`, and `bad` of `BadFile`.

    `preset` is a shipped one's name, or a folder that every worker has.
    """

    def __init__(self, preset: str = DEFAULT_PRESET) -> None:
        super().__init__()
        self._preset = str(preset)

    def expand(self, paths: beam.PCollection) -> beam.pvalue.DoOutputsTuple:
        return paths | beam.ParDo(_Read(self._preset)).with_outputs("bad", main="eyes")


class _Read(beam.DoFn):
    def __init__(self, preset: str) -> None:
        super().__init__()
        self._preset, self._shared = preset, Shared()

    def setup(self) -> None:
        # A worker runs many copies of this function, on threads that share one model.
        self._pipeline = self._shared.acquire(self._load)

    def _load(self) -> Pipeline:
        return Pipeline.from_preset(self._preset)

    def process(self, path: str) -> Iterator[object]:
        path = str(path)
        try:
            with FileSystems.open(path) as file:
                eye = self._pipeline(images.read_image(io.BytesIO(file.read())))
        except (InputError, OSError, BeamIOError) as error:
            yield beam.pvalue.TaggedOutput("bad", BadFile(path, str(error).removeprefix("image: ")))
            return
        pictures = map(images.encode_png, (eye.sclera, eye.vessels))
        templates = (eye.descriptor, extract(eye.pattern).to_bytes()) if eye.quality.usable else (None, None)
        yield ReadEye(path, eye.quality, eye.gaze, eye.fingerprint, next(pictures), next(pictures), *templates)
