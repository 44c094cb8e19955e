"""Template version `vessel-features-1`. Frozen: `tests/stored` pins its bytes and scores."""

from collections.abc import Sequence

import numpy as np

from sclera_keras.eye import Description
from sclera_keras.matching.features import Features, extract
from sclera_keras.matching.matchers import GEOMETRIC, MATCHERS, Matchers
from sclera_keras.matching.shortlist import landmarks, rough_scores
from sclera_keras.metrics.thresholds import Threshold
from sclera_keras.pipeline.presets import templates_match
from sclera_keras.traits.sampling import ReaderOptions, Sampler
from sclera_keras.traits.sclera.reading import sclera_sampler
from sclera_keras.traits.trait import SHORTLIST, Template, Trait

# Set on rendered eyes, for 0.1 % false matches against three enrolled photographs.
SCLERA_THRESHOLD = Threshold(value=15.0, per_decade=3.5)


class ScleraV1(Trait[Description]):
    """The summary is a few landmarks, which draw up a shortlist. The detail is every feature, for the full matcher."""

    name = "sclera"
    version = "vessel-features-1"
    sample_type = Description
    read_by = "preset"
    default_threshold = SCLERA_THRESHOLD

    def sampler(self, options: ReaderOptions, fingerprint: str | None = None) -> Sampler[Description]:
        return sclera_sampler(options, fingerprint)

    def takes(self, stored: str, given: str, sample: Description | None = None) -> bool:
        return templates_match(stored, given) or (sample is not None and stored in sample.matches)

    def features(self, sample: Description) -> Features:
        """What a template holds of `sample`."""
        return extract(sample.pattern)

    def encode(self, sample: Description) -> Template:
        features = self.features(sample)
        return Template(summary=landmarks(features), detail=features.to_bytes())

    def scores(self, probe: Template, references: Sequence[Template]) -> np.ndarray:
        stored = [Features.from_bytes(reference.detail) for reference in references]
        return GEOMETRIC.scores(Features.from_bytes(probe.detail), stored)

    def shortlist(self, probe: Template, summaries: np.ndarray) -> np.ndarray:
        scores = rough_scores(Features.from_bytes(probe.detail), summaries)
        return np.argsort(-scores)[:SHORTLIST]

    @property
    def matchers(self) -> Matchers:
        return MATCHERS
