"""The plain template versions of the sclera. They are frozen: `tests/stored` pins their bytes and scores."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from sclera_keras.errors import DamagedFile
from sclera_keras.eye import Description
from sclera_keras.matching import dense, geometric
from sclera_keras.matching.code import VesselField, level_pattern
from sclera_keras.matching.features import POINT, Features, extract
from sclera_keras.matching.matchers import GEOMETRIC, KEYPOINTS_ALONE, Matcher
from sclera_keras.matching.shortlist import LANDMARKS, landmarks, rough_scores
from sclera_keras.metrics.thresholds import Threshold
from sclera_keras.protection.secret import SECRET_BYTES
from sclera_keras.traits.sclera import protected
from sclera_keras.traits.sclera.reading import ScleraTrait
from sclera_keras.traits.sclera.summaries import SUMMARY_BYTES, Summariser
from sclera_keras.traits.trait import SHORTLIST, Probe, Protection, Scale, Template

if TYPE_CHECKING:
    from sclera_keras.protection.keys import Key

# For 1 false match in 10,000 attempts against three enrolled photographs, extrapolated from real strangers.
SCLERA_THRESHOLD = Threshold(value=15.0, per_decade=3.5)
KEYPOINT_THRESHOLD = Threshold(value=21.0, per_decade=3.5)  # for versions 1 to 3, which have less to go by
FULLY_SCORED = 48  # of a shortlist by the coarse code
_STRANGERS_EYE = 12.0  # a score that few strangers reach. What a second eye scores above it is evidence.
_LANDMARK_BYTES = LANDMARKS * POINT.itemsize


def of_both_eyes(better: float, worse: float) -> float:
    """Scores are logarithms of chances, so those of two eyes add."""
    return better + max(0.0, worse - _STRANGERS_EYE)


@dataclass(frozen=True, kw_only=True)
class Sclera(ScleraTrait):
    """A template holds the vessel features, and a few of them as landmarks for a quick first comparison.

    Attributes:
        matcher: Extracts the features, and scores them.
        is_dense: Whether the features have a `DenseMap`.
        summariser: With one, the summary is the coarse vessel code, and the landmarks begin the detail. Without, the
            landmarks are the summary.
    """

    version: str
    matcher: Matcher[Description, Features]
    default_threshold: Threshold = KEYPOINT_THRESHOLD
    is_dense: bool = False
    summariser: Summariser | None = None
    is_any_way_up: bool = False

    scale = Scale(of_both_eyes=of_both_eyes)

    def encode(self, sample: Description) -> Template:
        template = self.probe(sample).template
        if self.summariser is None:
            return template
        return template._replace(summary=self.summariser.summary_of(VesselField(level_pattern(sample))))

    def probe(self, sample: Description) -> Probe:
        features = self.matcher.template(sample)
        if self.summariser is None:
            return Probe(Template(landmarks(features), features.to_bytes()), sample)
        return Probe(Template(bytes(SUMMARY_BYTES), landmarks(features) + features.to_bytes()), sample)

    def features_in(self, template: Template) -> Features:
        """Decode a template."""
        return Features.from_bytes(template.detail[_LANDMARK_BYTES if self.summariser else 0 :], self.is_dense)

    def scores(self, probe: Template, references: Sequence[Template]) -> np.ndarray:
        return self.matcher.scores(self.features_in(probe), [self.features_in(each) for each in references])

    def side_in(self, template: Template) -> str:
        try:
            placement = self.features_in(template).placement
        except DamagedFile:  # it must still be listed, so that it can be removed
            return ""
        return placement.side if placement else ""

    def best_match(self, probe: Template, references: Sequence[Template]) -> geometric.Match:
        """Where a probe agrees with the likest reference: upright if that is a match, and else any way up."""
        judge = dense.judge if self.is_dense else geometric.by_keypoints
        ours, stored = self.features_in(probe), [self.features_in(each) for each in references]
        for match in (geometric.match, geometric.match_any_way_up):
            best = max((match(ours, theirs, judge) for theirs in stored), key=lambda each: each.score)
            if best.score >= self.default_threshold.value:
                break
        return best

    def shortlist(self, probe: Probe, summaries: np.ndarray) -> np.ndarray:
        if self.summariser is None:
            return self._rank_by_landmarks(probe, summaries)[:SHORTLIST]
        return self.summariser.shortlist(level_pattern(probe.sample), summaries, self.is_any_way_up)

    def sift(self, probe: Probe, references: Sequence[Template], at_least: int) -> Sequence[int]:
        count = max(FULLY_SCORED, at_least)
        if self.summariser is None or len(references) <= count:
            return range(len(references))
        stored = b"".join(reference.detail[:_LANDMARK_BYTES] for reference in references)
        if len(stored) != len(references) * _LANDMARK_BYTES:
            raise DamagedFile("a stored template is damaged")
        rows = np.frombuffer(stored, np.uint8).reshape(len(references), -1)
        return self._rank_by_landmarks(probe, rows)[:count].tolist()

    @property
    def any_way_up(self) -> Self:
        return replace(self, matcher=self.matcher.any_way_up(), is_any_way_up=True)

    @property
    def protection(self) -> Protection | None:
        return Protection(protected.under, _new_key, needs_fitting=False) if self.summariser else None

    def _rank_by_landmarks(self, probe: Probe, rows: np.ndarray) -> np.ndarray:
        features = self.features_in(probe.template)
        variants = [features, features.mirrored()] if self.is_any_way_up else [features]
        return np.argsort(-np.max([rough_scores(each, rows, self.is_any_way_up) for each in variants], 0))


SCLERA_1 = Sclera(
    version="vessel-features-1", matcher=replace(KEYPOINTS_ALONE, template=lambda eye: extract(eye.pattern))
)
# Adds where the eye lay in its photograph, by which the matcher tells a mark that two photographs share.
SCLERA_2 = Sclera(version="vessel-features-2", matcher=KEYPOINTS_ALONE)
# Adds a summary that faiss can search. A plain gallery hides nothing, so its secret is zeros.
SCLERA_3 = replace(SCLERA_2, version="vessel-features-3", summariser=Summariser(bytes(SECRET_BYTES)))
# Adds the vessels between the keypoints, which must agree too.
SCLERA_4 = replace(
    SCLERA_3, version="vessel-features-4", matcher=GEOMETRIC, is_dense=True, default_threshold=SCLERA_THRESHOLD
)


def _new_key(scheme: str, labelled: Iterable[tuple[str, Description]]) -> "Key":
    from sclera_keras.traits.sclera.keys import keyed_key  # scikit-learn is slow to import

    protected.check_scheme_takes_new_people(scheme)
    return keyed_key()
