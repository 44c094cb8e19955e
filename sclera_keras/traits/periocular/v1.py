"""Template version `bsif-histograms-1`, plain or under a key. Frozen: `tests/stored` pins its bytes and scores."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from sclera_keras.errors import InputError
from sclera_keras.matching.matchers import Matcher, Matchers
from sclera_keras.protection.bsif import Bsif, Periocular
from sclera_keras.protection.distances import agreement, chi2, nearest
from sclera_keras.traits.sampling import ReaderOptions, Sampler
from sclera_keras.traits.trait import SHORTLIST, Template, Trait

if TYPE_CHECKING:
    from sclera_keras.protection.keys import Key

STORED_FLOAT = np.dtype("<f4")


def _negated_chi2(probe: np.ndarray, references: Sequence[np.ndarray]) -> np.ndarray:
    return 0 - chi2(probe[None], np.stack(references))[0]  # a unary minus would give −0 for a perfect match


CHI2: Matcher[Periocular, np.ndarray] = Matcher(lambda sample: sample.features, _negated_chi2)


def open_bsif(options: ReaderOptions) -> tuple[Bsif, dict[str, str]]:
    """The filters that `options` choose, and where they are, for a gallery to note.

    Raises:
        InputError: A pipeline is given, or the folder does not hold the authors' filters.
    """
    if options.pipeline:
        raise InputError("a server or pipeline is for the sclera trait: the periocular one runs without TensorFlow")
    filters = options.filters or options.noted.get("filters")
    return Bsif(filters), {"filters": str(Path(filters).resolve())} if filters else {}


class PeriocularV1(Trait[Periocular]):
    """The summary is the BSIF histograms, and the score is −χ²."""

    name = "periocular"
    version = "bsif-histograms-1"
    sample_type = Periocular
    read_by = "BSIF filters"
    top_score = 0.0
    can_be_protected = True
    # There is no default threshold: χ² between strangers differs too much from one camera to the next.

    def sampler(self, options: ReaderOptions, fingerprint: str | None = None) -> Sampler[Periocular]:
        bsif, source = open_bsif(options)
        return Sampler(bsif, bsif.fingerprint, source)

    def encode(self, sample: Periocular) -> Template:
        return Template(sample.features.astype(STORED_FLOAT).tobytes())

    def scores(self, probe: Template, references: Sequence[Template]) -> np.ndarray:
        return CHI2.scores(_histograms(probe), [_histograms(reference) for reference in references])

    def shortlist(self, probe: Template, summaries: np.ndarray) -> np.ndarray:
        distances = chi2(_histograms(probe)[None], summaries.view(STORED_FLOAT))[0]
        return np.argsort(distances)[:SHORTLIST]

    def protected_by(self, key: "Key") -> Trait[Periocular]:
        return ProtectedPeriocularV1(key)

    def new_key(self, scheme: str, labelled: Iterable[tuple[str, Periocular]]) -> "Key":
        from sclera_keras.protection.keys import Key

        return Key.fit(scheme, list(labelled))

    @property
    def matchers(self) -> Matchers:
        return {"chi2": CHI2}


class ProtectedPeriocularV1(PeriocularV1):
    """The summary is the histograms' hash under `key`, and the score is the share of bits that agree."""

    top_score = 1.0

    def __init__(self, key: "Key") -> None:
        self._key = key
        self.default_threshold = key.threshold

    def encode(self, sample: Periocular) -> Template:
        return Template(self._key.protect(sample).tobytes())

    def scores(self, probe: Template, references: Sequence[Template]) -> np.ndarray:
        return agreement(_bits(probe)[None], np.stack([_bits(reference) for reference in references]))[0]

    def shortlist(self, probe: Template, summaries: np.ndarray) -> np.ndarray:
        return nearest(_bits(probe), summaries, SHORTLIST)


def _histograms(template: Template) -> np.ndarray:
    return np.frombuffer(template.summary, STORED_FLOAT)


def _bits(template: Template) -> np.ndarray:
    return np.frombuffer(template.summary, np.uint8)
