"""The traits of the skin around the eye (Raja et al.), plain or under a key. `tests/stored` pins their templates."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from sclera_keras.errors import InputError
from sclera_keras.matching.matchers import Matcher
from sclera_keras.metrics.thresholds import Threshold
from sclera_keras.protection.bsif import Bsif, Periocular
from sclera_keras.protection.distances import agreement, chi2, nearest
from sclera_keras.traits.aligned import AlignedBsif, AlignedPeriocular
from sclera_keras.traits.sampling import ReaderOptions, Sampler
from sclera_keras.traits.trait import SHORTLIST, Probe, Protection, Scale, Template, Trait

if TYPE_CHECKING:
    from sclera_keras.protection.keys import Key

STORED_FLOAT = np.dtype("<f4")


def _negated_chi2(probe: np.ndarray, references: Sequence[np.ndarray]) -> np.ndarray:
    return 0 - chi2(probe[None], np.stack(references))[0]  # a unary minus would give −0 for a perfect match


CHI2: Matcher[Periocular, np.ndarray] = Matcher(lambda sample: sample.features, _negated_chi2)


@dataclass(frozen=True, kw_only=True)
class Skin(Trait[Periocular]):
    """The summary is the BSIF histograms, and the score is −χ².

    Attributes:
        reader: Wraps the filters in what reads a picture.
        keyed_lenience: In place of the scale's, under `keyed`.
        same_eye_under_ksh: The share of equal bits that counts as one eye at enrolment. It is far below the threshold,
            as are the scores of owners whom the key was not fitted to.
    """

    name: str
    version: str
    sample_type: type[Periocular]
    reader: Callable[[Bsif], Bsif | AlignedBsif]
    default_threshold: Threshold | None
    scale: Scale
    keyed_lenience: float
    same_eye_under_ksh: float

    def sampler(self, options: ReaderOptions, fingerprint: str | None = None) -> Sampler[Periocular]:
        if options.pipeline:
            raise InputError("a server or pipeline is for the sclera trait: the periocular one needs neither")
        filters = options.filters or options.noted.get("filters")
        read = self.reader(Bsif(filters))
        return Sampler(read, read.fingerprint, {"filters": str(Path(filters).resolve())} if filters else {})

    def encode(self, sample: Periocular) -> Template:
        return Template(sample.features.astype(STORED_FLOAT).tobytes())

    def scores(self, probe: Template, references: Sequence[Template]) -> np.ndarray:
        return CHI2.scores(_histograms(probe), [_histograms(reference) for reference in references])

    def shortlist(self, probe: Probe, summaries: np.ndarray) -> np.ndarray:
        distances = chi2(_histograms(probe.template)[None], summaries.view(STORED_FLOAT))[0]
        return np.argsort(distances)[:SHORTLIST]

    @property
    def protection(self) -> Protection:
        return Protection(partial(ProtectedSkin, self), _new_key)


class ProtectedSkin(Trait[Periocular]):
    """The summary is the histograms' hash under `key`, and the score is the share of bits that agree."""

    def __init__(self, plain: Skin, key: "Key") -> None:
        self._plain = plain
        self._key = key
        self.name, self.version, self.sample_type = plain.name, plain.version, plain.sample_type
        self.default_threshold = key.threshold
        self.scale = Scale(top=1.0, lenience=plain.keyed_lenience)
        if key.scheme == "ksh" and key.threshold.per_decade:
            steps = (key.threshold.value - plain.same_eye_under_ksh) / key.threshold.per_decade
            self.scale = self.scale._replace(lenience=max(steps, 0))

    def sampler(self, options: ReaderOptions, fingerprint: str | None = None) -> Sampler[Periocular]:
        return self._plain.sampler(options, fingerprint)

    def encode(self, sample: Periocular) -> Template:
        return Template(self._key.protect(sample).tobytes())

    def scores(self, probe: Template, references: Sequence[Template]) -> np.ndarray:
        return agreement(_bits(probe)[None], np.stack([_bits(reference) for reference in references]))[0]

    def shortlist(self, probe: Probe, summaries: np.ndarray) -> np.ndarray:
        return nearest(_bits(probe.template), summaries, SHORTLIST)


# Each limit for enrolment lets 19 in 20 true additions pass: docs/results.md has the figures.
PERIOCULAR_1 = Skin(
    name="periocular",
    version="bsif-histograms-1",
    sample_type=Periocular,
    reader=lambda bsif: bsif,
    default_threshold=None,  # χ² between strangers differs too much from one camera to the next
    scale=Scale(top=0.0, lenience=2.75),
    keyed_lenience=1.8,
    same_eye_under_ksh=0.59,
)
# One template holds both eyes. The cut is always the same, so there is a threshold: a step above what gives 0.1 % false
# matches against three photographs among London's training subjects, since strangers who share noise are closer.
ALIGNED_1 = Skin(
    name=AlignedPeriocular.trait,
    version="aligned-bsif-1",
    sample_type=AlignedPeriocular,
    reader=AlignedBsif,
    default_threshold=Threshold(value=-1.45, per_decade=0.18),
    scale=Scale(top=0.0, lenience=1.0),
    keyed_lenience=1.0,
    same_eye_under_ksh=0.7,
)


def _new_key(scheme: str, labelled: Iterable[tuple[str, Periocular]]) -> "Key":
    from sclera_keras.protection.keys import Key  # scikit-learn is slow to import

    return Key.fit(scheme, list(labelled))


def _histograms(template: Template) -> np.ndarray:
    return np.frombuffer(template.summary, STORED_FLOAT)


def _bits(template: Template) -> np.ndarray:
    return np.frombuffer(template.summary, np.uint8)
