"""An Apache Beam transform from files to masks and templates."""

import os
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from sclera_keras.errors import UnreadablePhotograph, require
from sclera_keras.eye import Quality
from sclera_keras.io import images
from sclera_keras.matching.features import extract
from sclera_keras.pipeline import Pipeline
from sclera_keras.pipeline.presets import DEFAULT_PRESET

require("apache_beam", "beam")
import apache_beam as beam  # noqa: E402
from apache_beam.io.filesystems import FileSystems  # noqa: E402
from apache_beam.utils.shared import Shared  # noqa: E402


@dataclass(frozen=True)
class ReadEye:
    """What was read from one photograph.

    Attributes:
        path: The file.
        quality: Its measures, and whether it is usable.
        gaze: One of `GAZES`, or empty.
        fingerprint: Of the preset that read it.
        sclera_png: The sclera mask, as the file that `segment` writes.
        vessels_png: The vessel map, likewise.
        descriptor: ScleraNET's: float32 (512,), of length 1. None where the photograph is unusable.
        features: The geometric matcher's, for `Features.from_bytes`. None likewise.
    """

    path: str
    quality: Quality
    gaze: str
    fingerprint: str
    sclera_png: bytes = field(repr=False)
    vessels_png: bytes = field(repr=False)
    descriptor: np.ndarray | None = field(repr=False)
    features: bytes | None = field(repr=False)


class BadFile(NamedTuple):
    """A file that could not be opened or decoded, and the message that says why."""

    path: str
    error: str


class ReadEyes(beam.PTransform):
    """Reads photographs with a preset, which each worker loads once.

    Args:
        preset: A shipped one's name, or a folder that every worker has.
    """

    def __init__(self, preset: str = DEFAULT_PRESET) -> None:
        super().__init__()
        self._preset = str(preset)

    def expand(self, paths: beam.PCollection) -> beam.pvalue.DoOutputsTuple:
        """Beam calls this for `paths | ReadEyes()`.

        Args:
            paths: Files, on any file system that Beam knows.

        Returns:
            Two collections: `eyes` of `ReadEye`, and `bad` of `BadFile`. A missing or damaged file does not stop
            the job. Storage that cannot be reached fails the bundle, which the runner may retry.
        """
        return paths | beam.ParDo(_Read(self._preset)).with_outputs("bad", main="eyes")


class _Read(beam.DoFn):
    def __init__(self, preset: str) -> None:
        super().__init__()
        self._preset = preset
        self._shared = Shared()

    def setup(self) -> None:
        # A worker runs many copies of this function, on threads that share one model.
        self._pipeline = self._shared.acquire(self._load)

    def _load(self) -> Pipeline:
        return Pipeline.from_preset(self._preset)

    def process(self, path: str | os.PathLike) -> Iterator[ReadEye | beam.pvalue.TaggedOutput]:
        path = str(path)
        try:
            eye = self._pipeline(images.read_image(_content_of(path)))
        except UnreadablePhotograph as error:
            message = str(error).removeprefix("image: ")  # what a file with no name is called
            yield beam.pvalue.TaggedOutput("bad", BadFile(path, message))
            return
        usable = eye.quality.usable
        yield ReadEye(
            path=path,
            quality=eye.quality,
            gaze=eye.gaze,
            fingerprint=eye.fingerprint,
            sclera_png=images.encode_png(eye.sclera),
            vessels_png=images.encode_png(eye.vessels),
            descriptor=eye.descriptor if usable else None,
            features=extract(eye.pattern).to_bytes() if usable else None,
        )


def _content_of(path: str) -> bytes:
    """Only a fault of this one file is `UnreadablePhotograph`. Any other error must fail the bundle."""
    try:
        with FileSystems.open(path) as file:
            return file.read()
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError, PermissionError, zlib.error) as error:
        raise UnreadablePhotograph(str(error)) from None
    except OSError:  # such as a lost mount, on which `exists` would say no
        raise
    except Exception as error:  # each cloud's client has its own error for a missing file
        if FileSystems.exists(path):
            raise
        raise UnreadablePhotograph(str(error) or type(error).__name__) from None
