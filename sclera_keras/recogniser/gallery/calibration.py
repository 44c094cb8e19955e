"""Setting a gallery's threshold from labelled photographs, where they are evidence enough."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from sclera_keras.errors import InputError
from sclera_keras.io.parallel import Progress
from sclera_keras.metrics.filing import likeliest_misfiled
from sclera_keras.metrics.thresholds import Threshold, bound_threshold, fit_threshold
from sclera_keras.recogniser.gallery.decisions import listed
from sclera_keras.recogniser.gallery.scorer import Scorer
from sclera_keras.traits import Template, Trait

MIN_EYES = 24  # for a bound. With fewer, resampling them says little of other people's.
_MAX_EXTRAPOLATION = 10  # a bound may be for a rate this many times rarer than one pair in all that were scored
_MIN_PAIRS = 10  # to fit any tail
_ENOUGH_FALSE_MATCHES = 100  # to place a rate within about a tenth of itself
_SUSPECT_DECADES = 3  # beyond the best score that strangers should reach
_PHOTOGRAPHS_NAMED = 3


class Calibration(NamedTuple):
    """A new threshold, and the rates that it gives, pair by pair, on the photographs that it was set from.

    `miss_rate` is None where no eye had two photographs.
    """

    threshold: float
    genuine_pairs: int
    impostor_pairs: int
    false_match_rate: float
    miss_rate: float | None

    @classmethod
    def of(cls, threshold: float, genuine: np.ndarray, impostor: np.ndarray) -> "Calibration":
        """Count the errors that `threshold` makes on the `genuine` and `impostor` scores."""
        false_match_rate = float(np.mean(impostor >= threshold))
        miss_rate = float(np.mean(genuine < threshold)) if len(genuine) else None
        return cls(threshold, len(genuine), len(impostor), false_match_rate, miss_rate)


@dataclass(frozen=True)
class ScoredPairs:
    """Pairs of labelled photographs, with their scores.

    Attributes:
        eyes: A number from 0 for each photograph's eye, int (photographs,).
        pairs: The two photographs of each, int (pairs, 2).
        scores: float (pairs,).
    """

    eyes: np.ndarray
    pairs: np.ndarray
    scores: np.ndarray

    @classmethod
    def of(
        cls, trait: Trait[Any], labels: Sequence[str], templates: Sequence[Template], far: float, progress: Progress
    ) -> "ScoredPairs":
        """Score every genuine pair, and a random share of the impostor pairs that is enough to place `far` well."""
        _, eyes, counts = np.unique(labels, return_inverse=True, return_counts=True)
        impostor_pairs = int(len(eyes) ** 2 - counts @ counts) // 2
        if impostor_pairs < _MIN_PAIRS:
            raise InputError(f"nothing was changed: {_evidence_needed(far, len(counts), impostor_pairs)}")
        impostor_share = _ENOUGH_FALSE_MATCHES / far / impostor_pairs
        rng = np.random.default_rng(0)

        pairs: list[tuple[int, int]] = []
        scores: list[float] = []
        for probe in progress(range(len(eyes)), len(eyes), "Scoring pairs"):
            references = np.flatnonzero((eyes[:probe] == eyes[probe]) | (rng.random(probe) < impostor_share)).tolist()
            if references:
                scores += trait.scores(templates[probe], [templates[each] for each in references]).tolist()
                pairs += [(reference, probe) for reference in references]
        return cls(eyes, np.array(pairs), np.array(scores))

    @property
    def is_genuine(self) -> np.ndarray:
        """Whether each pair is of one eye."""
        return np.equal(*self.eyes[self.pairs].T)

    @property
    def genuine(self) -> np.ndarray:
        """The scores of the pairs of one eye."""
        return self.scores[self.is_genuine]

    @property
    def impostor(self) -> np.ndarray:
        """The scores of the pairs of different eyes."""
        return self.scores[~self.is_genuine]


def check_filing(scored: ScoredPairs, names: Sequence[str], shipped: Threshold | None) -> None:
    """Raise `InputError` for pairs under different labels that score far above strangers, and as one eye does."""
    impostor, pairs = scored.impostor, scored.pairs[~scored.is_genuine]
    median, upper = np.quantile(impostor, [0.5, 0.8])
    per_decade = (upper - median) / math.log10(0.5 / 0.2)
    beyond_strangers = median + per_decade * (math.log10(len(impostor) / 2) + _SUSPECT_DECADES)
    if shipped:  # where many photographs are misfiled, these scores cannot show where strangers end
        beyond_strangers = min(beyond_strangers, shipped.among(len(impostor) * 10**_SUSPECT_DECADES))
    is_suspect = impostor > beyond_strangers
    if len(scored.genuine):
        best_own = np.full(len(scored.eyes), np.nan)
        np.fmax.at(best_own, scored.pairs[scored.is_genuine], scored.genuine[:, None])
        prefers_other_label = (impostor[:, None] > best_own[pairs]).any(1)
        is_suspect &= prefers_other_label | (impostor >= np.quantile(scored.genuine, 0.1))
    if not is_suspect.any():
        return

    misfiled = likeliest_misfiled(pairs[is_suspect].tolist())
    named = [f"{names[odd]} (the same eye as {names[partner]})" for odd, partner in misfiled]
    raise InputError(
        f"nothing was changed, since some photographs seem to be misfiled: {listed(named, _PHOTOGRAPHS_NAMED)}. "
        "Move them, and calibrate again. If they really are different eyes, insist with --force"
    )


def supported_threshold(scored: ScoredPairs, far: float, scorer: Scorer, force: bool) -> Threshold:
    """The threshold for a false-match rate of `far` for one pair.

    With enough eyes it is a 95 % bound. With fewer it is a plain fit, which is taken only if it is no lower than the
    gallery's present threshold, or with `force` than the shipped one. Otherwise this raises `InputError`.
    """
    impostor = scored.impostor
    eyes = len(set(scored.eyes.tolist()))
    top = scorer.trait.scale.top
    if eyes >= MIN_EYES and len(impostor) >= _pairs_needed(far):
        return bound_threshold(impostor, scored.eyes[scored.pairs[~scored.is_genuine]], far).within(top)

    fitted = fit_threshold(impostor, far)
    present, shipped = scorer.threshold, scorer.trait.default_threshold
    floor = min(present, shipped) if force and present and shipped else present
    if floor and fitted.value >= floor.value:
        return fitted._replace(per_decade=max(fitted.per_decade, floor.per_decade)).within(top)
    change = f"lower the threshold from {floor.value:.4g} to {fitted.value:.4g}" if floor else "set a first threshold"
    raise InputError(f"nothing was changed, since this would {change}: {_evidence_needed(far, eyes, len(impostor))}")


def _pairs_needed(far: float) -> int:
    return math.ceil(round(1 / (far * _MAX_EXTRAPOLATION), 6))


def _evidence_needed(far: float, eyes: int, pairs: int) -> str:
    pairs_needed = max(_pairs_needed(far), math.comb(MIN_EYES, 2))
    return (
        f"that rate takes at least {MIN_EYES} eyes (both eyes of {MIN_EYES // 2} people) and {pairs_needed} pairs of "
        f"photographs of different eyes, and these are {eyes} and {pairs}"
    )
