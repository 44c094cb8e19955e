"""Reading photographs into samples: what a trait makes its templates from."""

import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Generic, Protocol, Self, TypeVar

from sclera_keras.datasets import read_labelled
from sclera_keras.errors import InputError, UnusablePhotograph
from sclera_keras.io.images import Photograph, name_of
from sclera_keras.io.parallel import Progress, each_file, silently
from sclera_keras.pipeline import EyeReader, Pipeline


class Sample(Protocol):
    """One photograph, as read for some trait."""

    @property
    def fingerprint(self) -> str:
        """Of whatever read it. `Trait.takes` says which may be compared."""

    def require_usable(self) -> Self:
        """This sample, or `UnusablePhotograph`."""


SampleT = TypeVar("SampleT", bound=Sample)
# Hears of each photograph that a batch leaves out.
OnError = Callable[[InputError | UnusablePhotograph], None]


@dataclass(frozen=True)
class ReaderOptions:
    """What a trait may read photographs with. What the caller gives wins over what a gallery noted.

    Attributes:
        preset: A shipped preset's name, or a folder.
        pipeline: A pipeline that is already open, in place of a preset.
        filters: A folder of the BSIF authors' filters.
        open_pipeline: Takes a preset's name or folder to a pipeline.
        pictures: Whether a sclera's sample is a whole `Eye`, with its full-size pictures.
        noted: Where a gallery says that its `preset` and `filters` are.
    """

    preset: str | os.PathLike[str] | None = None
    pipeline: EyeReader | None = None
    filters: str | os.PathLike[str] | None = None
    open_pipeline: Callable[[str], EyeReader] = Pipeline.from_preset
    pictures: bool = False
    noted: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Reading(Generic[SampleT]):
    """One photograph of a batch, with either its usable sample or the error that left it out."""

    photograph: Photograph = field(repr=False)
    sample: SampleT | None = None
    error: InputError | UnusablePhotograph | None = None


@dataclass(frozen=True)
class Sampler(Generic[SampleT]):
    """Reads photographs for one trait.

    Attributes:
        read: Takes a photograph to its sample, usable or not.
        fingerprint: That of every sample that it gives.
        source: Where its `preset` and `filters` are, for a gallery to note.
    """

    read: Callable[[Photograph], SampleT]
    fingerprint: str
    source: Mapping[str, str] = field(default_factory=dict)

    def each(
        self, photographs: Sequence[Photograph], progress: Progress = silently, on_error: OnError | None = None
    ) -> Iterator[Reading[SampleT]]:
        """Read a batch on every core, in order.

        Args:
            photographs: The batch.
            progress: Reports on it as it goes by.
            on_error: Hears of each photograph that is unreadable or refused.

        Yields:
            A `Reading` for each photograph.

        Raises:
            UnreadablePhotograph: A photograph cannot be read, and there is no `on_error`.
        """
        results = zip(photographs, each_file(self.read, photographs), strict=True)
        for photograph, result in progress(results, len(photographs), "Reading eyes"):
            reading = _judged(photograph, result)
            if reading.error and on_error:
                on_error(reading.error)
            elif isinstance(reading.error, InputError):
                raise reading.error
            yield reading

    def labelled(
        self, folder: Path, ids: Collection[str] = (), progress: Progress = silently, on_error: OnError | None = None
    ) -> Iterator[tuple[str, SampleT]]:
        """Read a labelled folder.

        Args:
            folder: It has a sub-folder for each eye, or a known dataset's names.
            ids: Sub-folders of these names give that label, whatever their files are called.
            progress: As for `each`.
            on_error: As for `each`.

        Yields:
            The label and the sample of each usable photograph.

        Raises:
            InputError: The folder has no photograph, or one whose eye cannot be told.
        """
        records = read_labelled(folder, ids)
        readings = self.each([record.path for record in records], progress, on_error)
        for reading, record in zip(readings, records, strict=True):
            if reading.sample is not None:
                yield str(record.identity), reading.sample


def _judged(photograph: Photograph, result: SampleT | InputError) -> Reading[SampleT]:
    if isinstance(result, InputError):
        return Reading(photograph, error=result)
    try:
        return Reading(photograph, result.require_usable())
    except UnusablePhotograph as refusal:
        named = UnusablePhotograph(f"{name_of(photograph)}: {refusal}", reason=refusal.reason, advice=refusal.advice)
        return Reading(photograph, error=named)
