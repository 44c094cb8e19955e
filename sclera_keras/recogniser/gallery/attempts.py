"""One attempt: all the samples that a person offers at once, judged as a whole."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from sclera_keras.metrics.thresholds import Threshold
from sclera_keras.recogniser.gallery.decisions import Candidate, Decision, Ranking
from sclera_keras.recogniser.gallery.index import Index
from sclera_keras.recogniser.gallery.stores import Store
from sclera_keras.traits import Pose, Template, Trait

AnswerT = TypeVar("AnswerT", Decision, Ranking)

_ENROLLED_ALLOWED_FOR = 3  # photographs under an ID, which every shipped threshold allows for
# One upright close-up keeps the threshold that it was released with, against up to this many.
_ENROLLED_AT_RELEASED_THRESHOLD = 6
# Other orientations are about ten more chances, and get a tenth of the false matches that upright does.
_ORIENTATION_CHANCES = 100


class Probe(NamedTuple):
    """One sample of an attempt."""

    template: Template
    pose: Pose


class _Comparison(NamedTuple):
    score: float
    side: str  # of the probe's eye, or empty
    reference: int  # tells the enrolled template from the ID's others


@dataclass(frozen=True)
class Round:
    """Some of an attempt's probes, compared in one way.

    Attributes:
        trait: Scores them.
        probes: At least one.
        margin: How far this round's threshold lies above the attempt's.
    """

    trait: Trait[Any]
    probes: Sequence[Probe]
    margin: float = 0.0

    def decide(self, references: Sequence[Template], threshold: float) -> Decision:
        """Check the probes against one ID, which has these `references`, under the attempt's `threshold`."""
        numbered = dict(enumerate(references))
        score = self._combined([each for probe in self.probes for each in self._compare(probe, numbered)])
        return Decision(score >= threshold + self.margin, score, threshold + self.margin)

    def rank(self, store: Store, index: Index, threshold: float, top: int, excluding: str | None = None) -> Ranking:
        """Score each probe's shortlist.

        Args:
            store: An open gallery.
            index: Its own.
            threshold: The attempt's.
            top: The fewest templates to score in full.
            excluding: An ID to leave out.

        Returns:
            Every ID that was scored.
        """
        by_id = defaultdict(list)
        for probe in self.probes:
            shortlist = index.numbers[self.trait.shortlist(probe.template, index.summaries)].tolist()
            rows = store.rows(shortlist)
            numbers = list(rows)
            sifted = self.trait.sift(probe.template, [row.template for row in rows.values()], top)
            for comparison in self._compare(probe, {numbers[each]: rows[numbers[each]].template for each in sifted}):
                by_id[rows[comparison.reference].id].append(comparison)
        scores = {eye_id: self._combined(own) for eye_id, own in by_id.items() if eye_id != excluding}
        lowest = threshold + self.margin
        candidates = [Candidate(eye_id, score, score >= lowest) for eye_id, score in scores.items()]
        return Ranking(sorted(candidates, key=lambda candidate: -candidate.score), lowest)

    def _compare(self, probe: Probe, references: Mapping[int, Template]) -> list[_Comparison]:
        scores = self.trait.scores(probe.template, list(references.values())).tolist()
        return [_Comparison(score, probe.pose.side, number) for score, number in zip(scores, references, strict=True)]

    def _combined(self, comparisons: Sequence[_Comparison]) -> float:
        """One ID's best score, with whatever the person's other eye adds by matching another template."""
        best, *others = sorted(comparisons, reverse=True)
        for other in others:
            if {best.side, other.side} == {"left", "right"} and other.reference != best.reference:
                return self.trait.of_both_eyes(best.score, other.score)
        return best.score


def rounds_of(trait: Trait[Any], probes: Sequence[Probe], threshold: Threshold | None) -> list[Round]:
    """Plan an attempt.

    Args:
        trait: The gallery's.
        probes: At least one.
        threshold: The gallery's own, if it has one.

    Returns:
        The upright probes as they are. Then, if the trait can, all of them any way up, under a higher threshold.
    """
    any_way_up = trait.any_way_up
    if any_way_up is None or threshold is None:
        return [Round(trait, probes)]
    upright = [probe for probe in probes if not probe.pose.is_turned]
    last = Round(any_way_up, probes, margin=threshold.per_decade * math.log10(_ORIENTATION_CHANCES))
    return [Round(trait, upright), last] if upright else [last]


def first_match(answers: Iterable[AnswerT]) -> AnswerT:
    """The first of the rounds' `answers` that is a match, with no later one worked out. If none is, the first."""
    misses = []
    for answer in answers:
        if answer.match:
            return answer
        misses.append(answer)
    return misses[0]


def chances_of(probes: int) -> int:
    """Count so many `probes` as chances. By their plain number, rendered strangers got in twice too often."""
    return probes**2


def chances_against(probes: int, enrolled: int) -> float:
    """Count an attempt's chances of a false match against one ID, in units of what a shipped threshold allows for.

    Args:
        probes: The attempt's samples.
        enrolled: The ID's templates.
    """
    if probes == 1 and enrolled <= _ENROLLED_AT_RELEASED_THRESHOLD:
        return 1
    return chances_of(probes) * max(1, enrolled / _ENROLLED_ALLOWED_FOR)
