"""Template version `vessel-features-1`. Frozen: `tests/stored` pins its bytes and scores."""

from collections.abc import Sequence

import numpy as np

from sclera_keras.eye import Description
from sclera_keras.matching.features import Features, extract
from sclera_keras.matching.matchers import GEOMETRIC, MATCHERS, Matchers
from sclera_keras.matching.shortlist import landmarks, rough_scores
from sclera_keras.metrics.thresholds import Threshold
from sclera_keras.pipeline.limits import near_limit
from sclera_keras.pipeline.presets import templates_match
from sclera_keras.traits.sampling import ReaderOptions, Sampler
from sclera_keras.traits.sclera.reading import sclera_sampler
from sclera_keras.traits.trait import SHORTLIST, Pose, Template, Trait

# Set on rendered eyes, for 0.1 % false matches against three enrolled photographs.
SCLERA_THRESHOLD = Threshold(value=15.0, per_decade=3.5)
_STRANGERS_EYE = 8.0  # a score that one stranger in ten reaches. What a second eye has above it is evidence.
_MAX_GAZE_DIFFERENCE = 0.5  # a straight gaze is about 0.45 from a left or a right one, and still matches it


class ScleraV1(Trait[Description]):
    """The summary is a few landmarks, which draw up a shortlist. The detail is every feature, for the full matcher.

    Args:
        is_any_way_up: See `Trait.any_way_up`.
    """

    name = "sclera"
    version = "vessel-features-1"
    sample_type = Description
    read_by = "preset"
    default_threshold = SCLERA_THRESHOLD
    doubt_decades = 0.5

    def __init__(self, is_any_way_up: bool = False) -> None:
        self._is_any_way_up = is_any_way_up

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
        matcher = GEOMETRIC.any_way_up() if self._is_any_way_up else GEOMETRIC
        return matcher.scores(Features.from_bytes(probe.detail), stored)

    def shortlist(self, probe: Template, summaries: np.ndarray) -> np.ndarray:
        features = Features.from_bytes(probe.detail)
        variants = [features, features.mirrored()] if self._is_any_way_up else [features]
        scores = np.max([rough_scores(each, summaries, self._is_any_way_up) for each in variants], axis=0)
        return np.argsort(-scores)[:SHORTLIST]

    @property
    def any_way_up(self) -> "ScleraV1":
        return type(self)(is_any_way_up=True)

    def pose(self, sample: Description) -> Pose:
        return Pose(sample.side, sample.is_turned)

    def of_both_eyes(self, better: float, worse: float) -> float:
        return better + max(0.0, worse - _STRANGERS_EYE)  # scores are logarithms of chances, so they add

    def near_limit(self, sample: Description) -> str:
        return near_limit(sample.quality)

    def side_of(self, template: Template) -> str:
        placement = Features.from_bytes(template.detail).placement
        return placement.side if placement else ""

    def share_a_view(self, first: Template, second: Template) -> bool:
        gazes = [Features.from_bytes(template.detail).gaze for template in (first, second)]
        return abs(gazes[0] - gazes[1]) < _MAX_GAZE_DIFFERENCE

    @property
    def matchers(self) -> Matchers:
        return MATCHERS
