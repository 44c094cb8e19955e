"""Deciding an attempt: all the samples that a person offers at once, judged as a whole."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from sclera_keras.errors import InputError, NoThreshold
from sclera_keras.metrics.thresholds import Threshold
from sclera_keras.protection.sealing import AnyKey
from sclera_keras.recogniser.gallery.decisions import Candidate, Decision, Ranking
from sclera_keras.recogniser.gallery.index import Index, check_summaries
from sclera_keras.recogniser.gallery.settings import GallerySettings
from sclera_keras.recogniser.gallery.stores import Store
from sclera_keras.traits import Probe, Sample, Template, Trait, trait_of
from sclera_keras.traits.samples import is_turned, side_of

AnswerT = TypeVar("AnswerT", Decision, Ranking)

_ENROLLED_ALLOWED_FOR = 3  # templates under an ID, which every shipped threshold allows for
_ENROLLED_AT_ONE_THRESHOLD = 6  # one upright close-up keeps its threshold against up to this many
# Other orientations are about ten more chances, and get a tenth of the false matches that upright does.
ORIENTATION_CHANCES = 100


class Scorer:
    """A gallery's settings, under its key. It makes probes and templates, and knows the threshold.

    Raises:
        WrongKey: The key is not the gallery's.
    """

    def __init__(self, settings: GallerySettings, key: AnyKey | None) -> None:
        self.settings = settings
        self.trait = settings.trait_under(key)

    @property
    def threshold(self) -> Threshold | None:
        """The calibrated one, or else the shipped one, if there is either."""
        return self.settings.threshold or self.trait.default_threshold

    def lowest_match(self, chances: float = 1) -> float:
        """The lowest matching score, where a stranger has so many chances. Raises `NoThreshold` if there is none."""
        if self.threshold is None:
            name = self.settings.trait
            raise NoThreshold(f"an unprotected {name} gallery has no threshold until it is calibrated, or one is given")
        return self.threshold.among(chances)

    def probes(self, samples: Sequence[Sample]) -> list[Probe]:
        """Without repeats, which are no further chance."""
        if not samples:
            raise InputError("nothing to recognise: give at least one photograph")
        return list(dict.fromkeys(self.trait.probe(self._checked(sample)) for sample in samples))

    def template(self, sample: Sample) -> Template:
        """The whole template, which can be stored or used as a probe."""
        return self.trait.encode(self._checked(sample))

    def rank(
        self,
        store: Store,
        index: Index,
        probes: Sequence[Probe],
        top: int,
        threshold: float | None = None,
        excluding: str | None = None,
    ) -> Ranking:
        """The `top` IDs of an open gallery for one attempt."""
        if threshold is None:
            threshold = self.lowest_match(index.eyes * chances_of(len(probes)))
        rounds = rounds_of(self.trait, probes, self.threshold)
        ranking = first_match(each.rank(store, index, threshold, top, excluding) for each in rounds)
        return ranking._replace(candidates=ranking.candidates[:top])

    def _checked(self, sample: Sample) -> Sample:
        """Every sample comes through here, so this guards enrolment and recognition alike."""
        if not isinstance(sample, self.trait.sample_type):
            self.settings.check_trait(trait_of(sample))
        self.settings.check_fingerprint(sample.fingerprint, sample)
        return sample.require_usable()


@dataclass(frozen=True)
class Claim:
    """All that one verification needs of a gallery.

    Attributes:
        references: The claimed ID's templates. For an unknown ID they are another's, which take as long to score.
    """

    scorer: Scorer
    references: Sequence[Template]
    is_known: bool = True

    def decide(self, probes: Sequence[Probe], threshold: float | None = None) -> Decision:
        """An unknown ID is no match, with a score of NaN."""
        scorer = self.scorer
        rounds = rounds_of(scorer.trait, probes, scorer.threshold)
        if not self.is_known:
            for each in rounds if self.references else ():
                each.decide(self.references, math.inf)
            return Decision(False, math.nan, scorer.lowest_match() if threshold is None else threshold)
        check_summaries(scorer.settings.path, (each.summary for each in self.references), probes[0].template)
        if threshold is None:
            threshold = scorer.lowest_match(chances_against(len(probes), len(self.references)))
        return first_match(each.decide(self.references, threshold) for each in rounds)


class _Comparison(NamedTuple):
    score: float
    side: str  # of the probe's eye, or empty
    reference: int  # tells the enrolled template from the ID's others


@dataclass(frozen=True)
class Round:
    """Some of an attempt's probes, compared in one way, at a threshold that is `margin` above the attempt's."""

    trait: Trait[Any]
    probes: Sequence[Probe]
    margin: float = 0.0

    def decide(self, references: Sequence[Template], threshold: float) -> Decision:
        """Check the probes against one ID, which has these `references`, under the attempt's `threshold`."""
        numbered = dict(enumerate(references))
        score = self._combined([each for probe in self.probes for each in self._compare(probe, numbered)])
        lowest = float(threshold + self.margin)
        return Decision(score >= lowest, score, lowest)

    def rank(self, store: Store, index: Index, threshold: float, top: int, excluding: str | None = None) -> Ranking:
        """Every ID on the probes' shortlists, the best first. At least `top` templates are scored in full."""
        by_id = defaultdict(list)
        for probe in self.probes:
            shortlist = index.numbers[self.trait.shortlist(probe, index.summaries)].tolist()
            rows = store.rows(shortlist)
            numbers = list(rows)
            sifted = self.trait.sift(probe, [row.template for row in rows.values()], top)
            for comparison in self._compare(probe, {numbers[each]: rows[numbers[each]].template for each in sifted}):
                by_id[rows[comparison.reference].id].append(comparison)
        scores = {eye_id: self._combined(own) for eye_id, own in by_id.items() if eye_id != excluding}
        lowest = float(threshold + self.margin)
        candidates = [Candidate(eye_id, score, score >= lowest) for eye_id, score in scores.items()]
        return Ranking(sorted(candidates, key=lambda candidate: -candidate.score), lowest)

    def _compare(self, probe: Probe, references: Mapping[int, Template]) -> list[_Comparison]:
        scores = self.trait.scores(probe.template, list(references.values())).tolist()
        side = side_of(probe.sample)
        return [_Comparison(score, side, number) for score, number in zip(scores, references, strict=True)]

    def _combined(self, comparisons: Sequence[_Comparison]) -> float:
        """One ID's best score, with whatever the person's other eye adds by matching another template."""
        best, *others = sorted(comparisons, reverse=True)
        for other in others:
            if {best.side, other.side} == {"left", "right"} and other.reference != best.reference:
                return self.trait.scale.of_both_eyes(best.score, other.score)
        return best.score


def rounds_of(trait: Trait[Any], probes: Sequence[Probe], threshold: Threshold | None) -> list[Round]:
    """First the upright probes as they are. Then, if the trait can, all of them any way up, at a higher threshold."""
    any_way_up = trait.any_way_up
    if any_way_up is None or threshold is None:
        return [Round(trait, probes)]
    upright = [probe for probe in probes if not is_turned(probe.sample)]
    last = Round(any_way_up, probes, margin=threshold.per_decade * math.log10(ORIENTATION_CHANCES))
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
    """The chances of a false match that so many `probes` have against so many templates of one ID."""
    if probes == 1 and enrolled <= _ENROLLED_AT_ONE_THRESHOLD:
        return 1
    return chances_of(probes) * max(1, enrolled / _ENROLLED_ALLOWED_FOR)
