"""Reading photographs into samples: what a trait makes its templates from."""

import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Generic, Protocol, Self, TypeVar

from sclera_keras.datasets import read_labelled
from sclera_keras.errors import InputError, UnusablePhotograph
from sclera_keras.eye import ADVICE
from sclera_keras.io.images import Photograph, name_of
from sclera_keras.io.parallel import Progress, each_file, silently
from sclera_keras.pipeline import EyeReader, Pipeline
from sclera_keras.pipeline.finder.frames import megapixels_held, stills_of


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
class Sight(Generic[SampleT]):
    """What a photograph or a video shows of the person nearest to the camera.

    Attributes:
        samples: At least one, usable or not: for each eye, and each frame that was picked. The best is first.
        people: How many it shows at once.
    """

    samples: Sequence[SampleT]
    people: int = 1


@dataclass(frozen=True)
class Reading(Generic[SampleT]):
    """One photograph or video of a batch, with either its usable samples or the error that left it out."""

    photograph: Photograph = field(repr=False)
    samples: Sequence[SampleT] = ()
    error: InputError | UnusablePhotograph | None = None


@dataclass(frozen=True)
class Sampler(Generic[SampleT]):
    """Reads photographs for one trait.

    Attributes:
        look: Takes a photograph to its `Sight`, or to its one sample.
        fingerprint: That of every sample that it gives.
        source: Where its `preset` and `filters` are, for a gallery to note.
        pipeline: What it reads vessels with, if it reads any.
    """

    look: Callable[[Photograph], Sight[SampleT] | SampleT]
    fingerprint: str
    source: Mapping[str, str] = field(default_factory=dict)
    pipeline: EyeReader | None = None

    def read(self, source: Photograph) -> Sight[SampleT]:
        """Read a photograph, or the best few frames of a video.

        Raises:
            UnreadablePhotograph: `source` is missing, damaged, past a limit, or neither.
        """
        sights = [each if isinstance(each, Sight) else Sight([each]) for each in map(self.look, stills_of(source))]
        return Sight([sample for sight in sights for sample in sight.samples], max(sight.people for sight in sights))

    def each(
        self,
        photographs: Sequence[Photograph],
        progress: Progress = silently,
        on_error: OnError | None = None,
        alone: bool = False,
    ) -> Iterator[Reading[SampleT]]:
        """Read a batch on every core, in order.

        Args:
            photographs: The batch.
            progress: Reports on it as it goes by.
            on_error: Hears of each photograph that is unreadable or refused.
            alone: Refuse one that shows several people.

        Yields:
            A `Reading` for each photograph.

        Raises:
            UnreadablePhotograph: A photograph cannot be read, and there is no `on_error`.
        """
        results = zip(photographs, each_file(self.read, photographs, megapixels_held), strict=True)
        for photograph, result in progress(results, len(photographs), "Reading eyes"):
            reading = _judged(photograph, result, alone)
            if reading.error and on_error:
                on_error(reading.error)
            elif isinstance(reading.error, InputError):
                raise reading.error
            yield reading

    def labelled(
        self,
        folder: Path,
        ids: Collection[str] = (),
        progress: Progress = silently,
        on_error: OnError | None = None,
        every_sample: bool = False,
    ) -> Iterator[tuple[str, SampleT]]:
        """Read a labelled folder.

        Args:
            folder: It has a sub-folder for each eye, or a known dataset's names.
            ids: Sub-folders of these names give that label, whatever their files are called.
            progress: As for `each`.
            on_error: As for `each`.
            every_sample: Give both eyes and several frames, as an enrolment stores them, and not only the best.

        Yields:
            The label and the sample of each usable photograph or video that shows one person.

        Raises:
            InputError: The folder has no photograph, or one whose eye cannot be told.
        """
        for label, sample, _ in self.named(folder, ids, progress, on_error, every_sample):
            yield label, sample

    def named(
        self,
        folder: Path,
        ids: Collection[str] = (),
        progress: Progress = silently,
        on_error: OnError | None = None,
        every_sample: bool = False,
    ) -> Iterator[tuple[str, SampleT, str]]:
        """As `labelled`, with each photograph's path."""
        records = read_labelled(folder, ids, videos=True)
        readings = self.each([record.path for record in records], progress, on_error, alone=True)
        for reading, record in zip(readings, records, strict=True):
            for sample in reading.samples if every_sample else reading.samples[:1]:
                yield str(record.identity), sample, str(record.path)


def _judged(photograph: Photograph, result: Sight[SampleT] | InputError, alone: bool) -> Reading[SampleT]:
    if isinstance(result, InputError):
        return Reading(photograph, error=result)
    if alone and result.people > 1:
        return _refused(photograph, "several_people", ADVICE["several_people"])
    usable = []
    refusals = []
    for sample in result.samples:
        try:
            usable.append(sample.require_usable())
        except UnusablePhotograph as refusal:
            refusals.append(refusal)
    return Reading(photograph, usable) if usable else _refused(photograph, refusals[0].reason, refusals[0].advice)


def _refused(photograph: Photograph, reason: str, advice: str) -> Reading[SampleT]:
    return Reading(
        photograph, error=UnusablePhotograph(f"{name_of(photograph)}: {advice}", reason=reason, advice=advice)
    )
