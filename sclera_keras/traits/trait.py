"""What every trait provides."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Generic, NamedTuple

import numpy as np

from sclera_keras.metrics.thresholds import Threshold
from sclera_keras.traits.sampling import ReaderOptions, Sampler, SampleT

if TYPE_CHECKING:
    from sclera_keras.protection.keys import Key

SHORTLIST = 400  # templates that get a full score in a search; docs/results.md gives the share of matches that it keeps


class Template(NamedTuple):
    """One sample, as a gallery stores it.

    Attributes:
        summary: Of one length throughout a gallery. A search reads them all, to draw up its shortlist.
        detail: Read only for the shortlist, or to verify.
        clear: Never stored. A protected probe keeps its pattern here, to be tried in many poses.
    """

    summary: bytes
    detail: bytes = b""
    clear: bytes = b""

    @property
    def stored(self) -> "Template":
        """As a gallery gives it back."""
        return Template(self.summary, self.detail)

    def __repr__(self) -> str:
        return "Template(...)"


@dataclass(frozen=True)
class Probe:
    """A sample with its template, ready to be compared. Two probes are equal if their templates are."""

    template: Template
    sample: Any = field(compare=False, repr=False)


class Scale(NamedTuple):
    """What a trait's scores mean.

    Attributes:
        top: The highest possible score.
        lenience: How far below the threshold two pictures still count as one eye at enrolment, in steps of it.
        of_both_eyes: Takes the scores of a person's better and worse eye to one score.
    """

    top: float = math.inf
    lenience: float = 0.0
    of_both_eyes: Callable[[float, float], float] = max


class Protection(NamedTuple):
    """How a trait's templates are hashed under a key.

    Attributes:
        under: Takes a key to the protected form of the trait.
        new_key: Takes a scheme, and pairs of a label and a sample, to a new key.
        needs_fitting: Whether `new_key` reads those samples.
    """

    under: Callable[["Key"], "Trait[Any]"]
    new_key: Callable[[str, Iterable[tuple[str, Any]]], "Key"]
    needs_fitting: bool = True


class Trait(ABC, Generic[SampleT]):
    """What is kept of an eye, and how two are scored, in one template version.

    A new trait writes `name`, `version`, `sample_type`, `sampler`, `encode` and `scores`. The rest is optional.
    A released version is frozen: a better method is a new version under the same `name`.

    Attributes:
        name: What `--trait` takes.
        version: The template version, which galleries record.
        sample_type: What its sampler gives.
        default_threshold: For a gallery that has not been calibrated. With None, every gallery must be.
        scale: What its scores mean.
        compares_stored: Whether a stored template can serve as a probe.
    """

    name: str
    version: str
    sample_type: type[SampleT]
    default_threshold: Threshold | None = None
    scale: Scale = Scale()
    compares_stored = True

    @abstractmethod
    def sampler(self, options: ReaderOptions, fingerprint: str | None = None) -> Sampler[SampleT]:
        """Open what reads photographs for this trait. `fingerprint` is that of the gallery's templates, if any."""

    @abstractmethod
    def encode(self, sample: SampleT) -> Template:
        """The template of a usable sample."""

    @abstractmethod
    def scores(self, probe: Template, references: Sequence[Template]) -> np.ndarray:
        """A score against each reference. Higher is more alike."""

    def probe(self, sample: SampleT) -> Probe:
        """A usable sample that is to be compared and not stored, so its template may lack the summary."""
        return Probe(self.encode(sample), sample)

    def side_in(self, template: Template) -> str:
        """`left` or `right` if the template tells which eye it is of, and otherwise empty."""
        return ""

    def shortlist(self, probe: Probe, summaries: np.ndarray) -> np.ndarray:
        """The rows of uint8 `summaries` (templates, bytes) whose details are worth reading."""
        return np.arange(len(summaries))

    def sift(self, probe: Probe, references: Sequence[Template], at_least: int) -> Sequence[int]:
        """The indices of the shortlisted `references` that are worth a full score."""
        return range(len(references))

    @property
    def any_way_up(self) -> "Trait[SampleT] | None":
        """This trait for a probe that may be turned or mirrored, if it can match one."""
        return None

    @property
    def protection(self) -> Protection | None:
        """None if it has no protected form."""
        return None
