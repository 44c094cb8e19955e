"""Template version `vessel-features-1`. Frozen: `tests/stored` pins its bytes and scores."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from sclera_keras.eye import Description
from sclera_keras.matching import geometric
from sclera_keras.matching.features import Features, extract
from sclera_keras.matching.matchers import GEOMETRIC
from sclera_keras.matching.shortlist import landmarks, rough_scores
from sclera_keras.metrics.thresholds import Threshold
from sclera_keras.traits.sclera.base import ScleraTrait
from sclera_keras.traits.trait import SHORTLIST, Template

# Set on rendered eyes, for 0.1 % false matches against three enrolled photographs.
SCLERA_THRESHOLD = Threshold(value=15.0, per_decade=3.5)
_STRANGERS_EYE = 12.0  # a score that few strangers' attempts reach. What a second eye has above it is evidence.
_MAX_GAZE_DIFFERENCE = 0.25  # a straight gaze is about 0.35 from a left or a right one, and now and then misses it


class ScleraV1(ScleraTrait):
    """The summary is a few landmarks, which draw up a shortlist. The detail is every feature, for the full matcher."""

    version = "vessel-features-1"
    default_threshold = SCLERA_THRESHOLD
    doubt_decades = 0.5

    def features(self, sample: Description) -> Features:
        """What a template holds of `sample`."""
        return extract(sample.pattern)

    def encode(self, sample: Description) -> Template:
        features = self.features(sample)
        return Template(summary=landmarks(features), detail=features.to_bytes())

    def scores(self, probe: Template, references: Sequence[Template]) -> np.ndarray:
        matcher = GEOMETRIC.any_way_up() if self._is_any_way_up else GEOMETRIC
        return matcher.scores(self._features_in(probe), [self._features_in(reference) for reference in references])

    def shortlist(self, probe: Template, summaries: np.ndarray) -> np.ndarray:
        return self._by_landmarks(probe, summaries)[:SHORTLIST]

    @property
    def any_way_up(self) -> Self:
        return type(self)(is_any_way_up=True)

    def of_both_eyes(self, better: float, worse: float) -> float:
        return better + max(0.0, worse - _STRANGERS_EYE)  # scores are logarithms of chances, so they add

    def matched_places(self, eye: Description, references: Sequence[Template]) -> np.ndarray:
        features = self.features(eye)
        best = geometric.Match(0, np.empty((0, 2)), np.empty((0, 2)))
        for match in (geometric.match, geometric.match_any_way_up):
            matches = [match(features, self._features_in(reference)) for reference in references]
            best = max(matches, key=lambda each: each.score, default=best)
            if best.score >= SCLERA_THRESHOLD.value:
                break
        return best.first

    def side_of(self, template: Template) -> str:
        placement = self._features_in(template).placement
        return placement.side if placement else ""

    def share_a_view(self, first: Template, second: Template) -> bool:
        return abs(self._features_in(first).gaze - self._features_in(second).gaze) < _MAX_GAZE_DIFFERENCE

    def _features_in(self, template: Template) -> Features:
        return Features.from_bytes(template.detail)

    def _by_landmarks(self, probe: Template, landmark_rows: np.ndarray) -> np.ndarray:
        """The rows' numbers, the likeliest first."""
        features = self._features_in(probe)
        variants = [features, features.mirrored()] if self._is_any_way_up else [features]
        return np.argsort(-np.max([rough_scores(each, landmark_rows, self._is_any_way_up) for each in variants], 0))
