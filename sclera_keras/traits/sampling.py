"""Reading photographs into samples, from which a trait makes its templates."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Generic, Protocol, Self, TypeVar

from sclera_keras.errors import InputError, UnusablePhotograph
from sclera_keras.eye import ADVICE
from sclera_keras.io.images import Photograph, Rereadable, name_of
from sclera_keras.io.parallel import Progress, each_file, silently
from sclera_keras.pipeline import EyeReader, Pipeline
from sclera_keras.pipeline.finder.frames import FRAMES_USED, megapixels_held, stills_of, stills_throughout


class Sample(Protocol):
    """What one trait reads of one eye or face. It may also have `people` and `evidence`, as an `Eye` does."""

    @property
    def fingerprint(self) -> str:
        """Of the preset or filters that read it."""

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
class Frame(Generic[SampleT]):
    """A photograph or one frame of a video, with the nearest person's samples, usable or not. The best is first."""

    picture: Rereadable = field(repr=False)
    samples: Sequence[SampleT]

    @property
    def people(self) -> int:
        """How many people the picture shows."""
        return getattr(self.samples[0], "people", 1)

    @property
    def evidence(self) -> float:
        """That of its best sample. A sample of the skin alone has none to rank by."""
        return getattr(self.samples[0], "evidence", 0.0)


@dataclass(frozen=True)
class Reading(Generic[SampleT]):
    """One photograph or video of a batch, with either its usable samples or the error that left it out."""

    photograph: Photograph = field(repr=False)
    frames: Sequence[Frame[SampleT]] = ()
    samples: Sequence[SampleT] = ()
    error: InputError | UnusablePhotograph | None = None


@dataclass(frozen=True)
class Sampler(Generic[SampleT]):
    """Reads photographs for one trait.

    Attributes:
        look: Takes one picture to a sample, or to a list of the nearest person's samples.
        fingerprint: That of every sample that it gives.
        source: Where its `preset` and `filters` are, for a gallery to note.
        pipeline: What it reads vessels with, if it reads any.
    """

    look: Callable[[Rereadable], list[SampleT] | SampleT]
    fingerprint: str
    source: Mapping[str, str] = field(default_factory=dict)
    pipeline: EyeReader | None = None

    def frame(self, picture: Rereadable) -> Frame[SampleT]:
        """Read one picture."""
        seen = self.look(picture)
        return Frame(picture, seen if isinstance(seen, list) else [seen])

    def each(
        self,
        photographs: Sequence[Photograph],
        progress: Progress = silently,
        on_error: OnError | None = None,
        alone: bool = False,
    ) -> Iterator[Reading[SampleT]]:
        """Read photographs and videos on every core, in order.

        With no `on_error`, an unreadable one raises. With `alone`, one that shows several people at once is refused,
        and a video's frames are taken from all through it.
        """

        def read(photograph: Photograph) -> list[Frame[SampleT]]:
            if alone:
                return [self.frame(still) for still in stills_throughout(photograph)]
            frames = map(self.frame, stills_of(photograph))
            return sorted(frames, key=lambda frame: -frame.evidence)[:FRAMES_USED]

        results = zip(photographs, each_file(read, photographs, megapixels_held), strict=True)
        for photograph, result in progress(results, len(photographs), "Reading eyes"):
            reading = _reading(photograph, result, alone)
            if reading.error and on_error:
                on_error(reading.error)
            elif isinstance(reading.error, InputError):
                raise reading.error
            yield reading


def refusal_of(sample: Sample) -> UnusablePhotograph | None:
    """Why a sample is refused. None if it is usable."""
    try:
        sample.require_usable()
    except UnusablePhotograph as refusal:
        return refusal.with_traceback(None)
    return None


def _reading(photograph: Photograph, frames: list[Frame[SampleT]] | InputError, alone: bool) -> Reading[SampleT]:
    if isinstance(frames, InputError):
        return Reading(photograph, error=frames)
    if alone and any(frame.people > 1 for frame in frames):
        reason, advice = "several_people", ADVICE["several_people"]
    elif usable := [sample for frame in frames for sample in frame.samples if not refusal_of(sample)]:
        return Reading(photograph, frames, usable)
    else:
        refusal = refusal_of(frames[0].samples[0])
        assert refusal
        reason, advice = refusal.reason, refusal.advice
    error = UnusablePhotograph(f"{name_of(photograph)}: {advice}", reason=reason, advice=advice)
    return Reading(photograph, frames, error=error)
