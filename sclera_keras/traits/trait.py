"""What every trait provides."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Generic, NamedTuple

import numpy as np

from sclera_keras.errors import TraitMismatch
from sclera_keras.eye import Description
from sclera_keras.matching.matchers import Matcher, Matchers, choose_matcher
from sclera_keras.metrics.thresholds import Threshold
from sclera_keras.traits.sampling import ReaderOptions, Sampler, SampleT

if TYPE_CHECKING:
    from sclera_keras.protection.keys import Key

SHORTLIST = 400  # templates that get a full score in a search; docs/results.md gives the share of matches that it keeps


class Template(NamedTuple):
    """One photograph, as stored.

    Attributes:
        summary: Of one length throughout a gallery. A search reads them all, to draw up its shortlist.
        detail: Read only for the shortlist, or to verify.
        clear: Never stored: what a probe needs besides, to be tried in many poses.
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


class Pose(NamedTuple):
    """How a sample lay in its picture.

    Attributes:
        side: `left`, `right` or empty.
        is_turned: Whether it had to be turned upright.
    """

    side: str = ""
    is_turned: bool = False


class Trait(ABC, Generic[SampleT]):
    """What is kept of an eye, and how two are scored, in one template version.

    A released version is frozen: a better method is a new class beside it, under the same `name`.

    Attributes:
        name: What `--trait` takes.
        version: The name of this template version, which galleries record.
        sample_type: What its sampler gives.
        read_by: What its samples' fingerprint is of, for messages.
        default_threshold: For a gallery that has not been calibrated. None makes calibration a must.
        top_score: The highest score that there can be.
        can_be_protected: Whether it has `protected_by` and `new_key`.
        scores_stored_pairs: Whether a stored template can serve as a probe in `scores`.
        views_per_person: How many kinds of template one person can have that are unlike each other.
        doubt_decades: An owner seldom scores this far below the threshold, in tenfolds of false matches.
    """

    name: str
    version: str
    sample_type: type[SampleT]
    read_by: str = "a reader"
    default_threshold: Threshold | None = None
    top_score: float = math.inf
    can_be_protected: bool = False
    scores_stored_pairs: bool = True
    views_per_person: int = 2
    doubt_decades: float = 3.0

    @abstractmethod
    def sampler(self, options: ReaderOptions, fingerprint: str | None = None) -> Sampler[SampleT]:
        """Open whatever reads photographs for this trait.

        Args:
            options: What the caller chose, and what the gallery noted.
            fingerprint: That of the gallery's templates, where it has any.

        Raises:
            InputError: An option is for another trait, or names something that cannot be opened.
        """

    @abstractmethod
    def encode(self, sample: SampleT) -> Template:
        """The template of a usable sample."""

    @abstractmethod
    def scores(self, probe: Template, references: Sequence[Template]) -> np.ndarray:
        """A score against each reference. Higher is more alike."""

    def shortlist(self, probe: Template, summaries: np.ndarray) -> np.ndarray:
        """Pick the templates that are worth a full score: by default, all.

        Args:
            probe: What is searched for.
            summaries: uint8 (templates, bytes).

        Returns:
            Rows of `summaries`.
        """
        return np.arange(len(summaries))

    def sift(self, probe: Template, references: Sequence[Template], at_least: int) -> Sequence[int]:
        """Narrow a shortlist by its details: by default, not at all.

        Args:
            probe: What is searched for.
            references: The shortlist.
            at_least: How many to keep.

        Returns:
            Indices into `references`.
        """
        return range(len(references))

    def takes(self, stored: str, given: str, sample: SampleT | None = None) -> bool:
        """Tell whether samples may be set against a gallery's templates: by default, if the same thing read both.

        Args:
            stored: The gallery's fingerprint.
            given: That of the samples.
            sample: One of them, if there is one yet.
        """
        return stored == given

    def template_of(self, sample: SampleT) -> Template:
        """The template of a sample.

        Raises:
            UnusablePhotograph: The sample is refused.
        """
        return self.encode(sample.require_usable())

    def probe_of(self, sample: SampleT) -> Template:
        """As `template_of`, for a `sample` that is to be verified or searched for, and not stored."""
        return self.template_of(sample)

    @property
    def any_way_up(self) -> "Trait[SampleT] | None":
        """This trait, with scores and a shortlist for a probe that may be turned or mirrored. By default, none."""
        return None

    def pose(self, sample: SampleT) -> Pose:
        """How `sample` lay in its picture: by default, upright and of no side."""
        return Pose()

    def of_both_eyes(self, better: float, worse: float) -> float:
        """The score of a person whose two eyes have these: by default, the `better` one's."""
        return better

    def near_limit(self, sample: SampleT) -> str:
        """Advice, if a usable `sample` is so poor that its owner will often be missed. By default, it is empty."""
        return ""

    def matched_places(self, eye: Description, references: Sequence[Template]) -> np.ndarray:
        """Where an `eye` agrees with the likest of the `references`: x and y in its window, (n, 2). By default none."""
        return np.empty((0, 2))

    def side_of(self, template: Template) -> str:
        """`left` or `right`, if `template` says which eye it is of. By default, it is empty."""
        return ""

    def share_a_view(self, first: Template, second: Template) -> bool:
        """Whether two templates would match if they were of one eye: by default, yes."""
        return True

    def protected_by(self, key: "Key") -> "Trait[SampleT]":
        """This trait, with its templates hashed under `key`.

        Raises:
            TraitMismatch: It has no protected form.
        """
        raise TraitMismatch(f"the {self.name} trait has no protected form")

    def needs_fitting(self, scheme: str) -> bool:
        """Whether a `new_key` of this `scheme` takes labelled samples."""
        return True

    def new_key(self, scheme: str, labelled: Iterable[tuple[str, SampleT]]) -> "Key":
        """Draw a key of this `scheme`, fitted to the `labelled` samples if it `needs_fitting`.

        Raises:
            TraitMismatch: It has no protected form.
            InputError: The scheme is unknown, or there are too few eyes.
        """
        raise TraitMismatch(f"the {self.name} trait has no protected form")

    @property
    def matchers(self) -> Matchers:
        """The ways to compare two samples outside a gallery: by default, as a gallery does."""
        return {self.name: Matcher(self.template_of, self.scores)}

    def matcher_name(self, name: str | None = None) -> str:
        """The key of `matchers` that `name` asks for, or else the default one.

        Raises:
            InputError: There is no such matcher.
        """
        return choose_matcher(self.matchers, name, self.name)
