"""What each kind of gallery stores of a photograph, and how it scores a probe against that."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from sclera_keras.errors import InputError
from sclera_keras.eye import Description
from sclera_keras.gallery.store import Template
from sclera_keras.matching.features import Features
from sclera_keras.matching.fusion import MOST_POINTS, Both
from sclera_keras.matching.matchers import CHI2, FUSED, GEOMETRIC, Matcher
from sclera_keras.matching.shortlist import landmarks, rough_scores
from sclera_keras.metrics.thresholds import Threshold
from sclera_keras.protection.bsif import Periocular
from sclera_keras.protection.distances import agreement, chi2, nearest

if TYPE_CHECKING:
    from sclera_keras.protection.keys import Key

SHORTLIST = 400  # templates that get a full score in a search
SCLERA_THRESHOLD = Threshold(15.0, 3.5)
_FLOAT = "<f4"


class Scheme(ABC):
    """One kind of gallery."""

    takes: type
    default_threshold: Threshold | None
    top_score = math.inf

    def template_of(self, sample: Any) -> Template:
        """Raises UnusablePhotograph."""
        return self._encode(sample.require_usable())

    @abstractmethod
    def _encode(self, sample: Any) -> Template: ...

    @abstractmethod
    def scores(self, probe: Template, references: Sequence[Template]) -> np.ndarray:
        """Higher is more alike."""

    @abstractmethod
    def shortlist(self, probe: Template, summaries: np.ndarray) -> np.ndarray:
        """The rows of `summaries`, uint8 (templates, bytes), that are worth a full score."""


class _Plain(Scheme):
    """Stores a matcher's own templates."""

    matcher: Matcher

    def scores(self, probe: Template, references: Sequence[Template]) -> np.ndarray:
        return self.matcher.scores(self._decode(probe), [self._decode(reference) for reference in references])

    @abstractmethod
    def _decode(self, template: Template) -> Any: ...


class ScleraScheme(_Plain):
    """A few landmarks of each eye draw up a shortlist, and the geometric matcher decides."""

    takes: type = Description
    matcher, default_threshold = GEOMETRIC, SCLERA_THRESHOLD

    def _encode(self, sample: Description) -> Template:
        features = GEOMETRIC.template(sample)
        return Template(landmarks(features), features.to_bytes())

    def _decode(self, template: Template) -> Any:
        return self._features(template)

    def _features(self, template: Template) -> Features:
        return Features.from_bytes(template.detail)

    def shortlist(self, probe: Template, summaries: np.ndarray) -> np.ndarray:
        return np.argsort(-rough_scores(self._features(probe), summaries))[:SHORTLIST]


class FusedScheme(ScleraScheme):
    """As `ScleraScheme`, with the periocular histograms stored before the vessel features."""

    takes, matcher, default_threshold = (
        Both,
        FUSED,
        SCLERA_THRESHOLD._replace(value=SCLERA_THRESHOLD.value + MOST_POINTS),
    )
    _HISTOGRAM_BYTES = 10240 * 4

    def _encode(self, sample: Both) -> Template:  # type: ignore[override]
        summary, vessels = super()._encode(sample.eye)
        return Template(summary, sample.periocular.features.astype(_FLOAT).tobytes() + vessels)

    def _decode(self, template: Template) -> Any:
        return self._features(template), np.frombuffer(template.detail[: self._HISTOGRAM_BYTES], _FLOAT)

    def _features(self, template: Template) -> Features:
        return Features.from_bytes(template.detail[self._HISTOGRAM_BYTES :])


class PeriocularScheme(_Plain):
    """BSIF histograms under χ², unprotected."""

    takes, matcher, top_score = Periocular, CHI2, 0.0
    default_threshold = None  # χ² between strangers differs too much from one camera to the next

    def _encode(self, sample: Periocular) -> Template:
        return Template(sample.features.astype(_FLOAT).tobytes())

    def _decode(self, template: Template) -> np.ndarray:
        return np.frombuffer(template.summary, _FLOAT)

    def shortlist(self, probe: Template, summaries: np.ndarray) -> np.ndarray:
        return np.argsort(chi2(self._decode(probe)[None], summaries.view(_FLOAT))[0])[:SHORTLIST]


class ProtectedScheme(Scheme):
    """Bits alone, made under a key that is kept elsewhere. The score is the share of bits that agree."""

    takes, top_score = Periocular, 1.0

    def __init__(self, key: "Key") -> None:
        self._key = key
        self.default_threshold = key.threshold

    def _encode(self, sample: Periocular) -> Template:
        return Template(self._key.protect(sample).tobytes())

    def scores(self, probe: Template, references: Sequence[Template]) -> np.ndarray:
        bits = np.stack([np.frombuffer(template.summary, np.uint8) for template in (probe, *references)])
        return agreement(bits[:1], bits[1:])[0]

    def shortlist(self, probe: Template, summaries: np.ndarray) -> np.ndarray:
        return nearest(np.frombuffer(probe.summary, np.uint8), summaries, SHORTLIST)


PLAIN_SCHEMES: dict[str, Scheme] = {"sclera": ScleraScheme(), "periocular": PeriocularScheme(), "both": FusedScheme()}


def trait_of(sample: Any) -> str:
    """The key of `PLAIN_SCHEMES` that takes this sample."""
    for trait, scheme in PLAIN_SCHEMES.items():
        if isinstance(sample, scheme.takes):
            return trait
    raise InputError(f"a gallery takes an Eye, a Periocular or Both, and got {type(sample).__name__}")
