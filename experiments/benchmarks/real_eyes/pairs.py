"""Scoring a set's pairs as a gallery does: upright, and then any way up at a higher threshold."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from experiments.benchmarks.real_eyes.sets import Photograph
from sclera_keras.benchmarking.protocols.periocular import known_secret
from sclera_keras.eye import Description
from sclera_keras.matching.matchers import GEOMETRIC, KEYPOINTS_ALONE, Matcher
from sclera_keras.metrics.thresholds import Threshold
from sclera_keras.recogniser.gallery.scorer import ORIENTATION_CHANCES
from sclera_keras.traits.sclera.keys import keyed_key
from sclera_keras.traits.sclera.protected import CODE_THRESHOLD, under
from sclera_keras.traits.sclera.versions import KEYPOINT_THRESHOLD, SCLERA_THRESHOLD

# A pair: the numbers of its enrolled photograph and its probe, and its scores, which are NaN if either is refused.
PAIR = np.dtype([("enrolled", int), ("probe", int), ("upright", float), ("any_way_up", float)])


class Templates(NamedTuple):
    """One kind of gallery."""

    matcher: Matcher[Description, Any]
    threshold: Threshold


def kinds_of_templates() -> dict[str, Templates]:
    """By name: the newest plain version, the older ones, and the protected one."""
    keyed = under(keyed_key(known_secret(0, "benchmark")))
    protected = Matcher(keyed.encode, keyed.scores, scores_any_way_up=keyed.any_way_up.scores)
    return {
        "dense": Templates(GEOMETRIC, SCLERA_THRESHOLD),
        "keypoints": Templates(KEYPOINTS_ALONE, KEYPOINT_THRESHOLD),
        "keyed": Templates(protected, CODE_THRESHOLD),
    }


def score_pairs(
    kind: str, enrolled: Sequence[Description], probes: Sequence[Description], both_ways: bool
) -> np.ndarray:
    """Each `PAIR` of two photographs: once, or `both_ways` round."""
    matcher = kinds_of_templates()[kind].matcher
    references = {number: matcher.template(eye) for number, eye in enumerate(enrolled) if eye.quality.usable}
    rows = []
    for probe, eye in enumerate(probes):
        others = [number for number in range(len(enrolled) if both_ways else probe) if number != probe]
        usable = [number for number in others if number in references and eye.quality.usable]
        scores = {}
        if usable:
            template, stored = matcher.template(eye), [references[number] for number in usable]
            rounds = (each.scores(template, stored) for each in (matcher, matcher.any_way_up()))
            scores = dict(zip(usable, zip(*rounds, strict=True), strict=True))
        rows += [(number, probe, *scores.get(number, (np.nan, np.nan))) for number in others]
    return np.array(rows, PAIR)


@dataclass(frozen=True)
class Trial:
    """The scored `pairs` of one set's `photographs`, of which so many probes are `usable`."""

    eye_set: str
    condition: str
    is_enrolled_unchanged: bool
    photographs: Sequence[Photograph]
    usable: int
    pairs: np.ndarray

    def of_both(self, values: Sequence[object]) -> tuple[np.ndarray, np.ndarray]:
        """Given a value for each photograph, those of each pair's enrolled photograph and of its probe."""
        return np.array(values)[self.pairs["enrolled"]], np.array(values)[self.pairs["probe"]]

    @property
    def is_owner(self) -> np.ndarray:
        return np.equal(*self.of_both([each.eye for each in self.photographs]))

    @property
    def is_usable_stranger(self) -> np.ndarray:
        """A person's other eye is a stranger too."""
        return ~self.is_owner & ~np.isnan(self.pairs["upright"])

    @property
    def trained_on(self) -> np.ndarray:
        """How many of each pair's two eyes the networks were trained on."""
        return np.add(*self.of_both([int(each.was_trained_on) for each in self.photographs]))

    def matching_probes(self, threshold: Threshold) -> int:
        """How many probes match an enrolment of all their eye's other photographs."""
        matched = self.pairs[self.is_owner & (self.attempt_scores(threshold) >= threshold.value)]
        # Where both share the condition, a pair stands for either way round.
        return len({*matched["probe"], *(() if self.is_enrolled_unchanged else matched["enrolled"])})

    def attempt_scores(self, threshold: Threshold) -> np.ndarray:
        """The better of each pair's two rounds, with the second's margin taken off."""
        margin = threshold.among(ORIENTATION_CHANCES) - threshold.value
        return np.maximum(self.pairs["upright"], self.pairs["any_way_up"] - margin)
