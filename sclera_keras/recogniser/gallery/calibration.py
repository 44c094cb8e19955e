"""The scores that a gallery's threshold is set from."""

import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from sclera_keras.errors import InputWarning
from sclera_keras.io.parallel import Progress
from sclera_keras.metrics.thresholds import Threshold, check_measurable, fit_threshold
from sclera_keras.traits import Template, Trait

_ENOUGH_FALSE_MATCHES = 100  # to place a rate within about a tenth of itself
_SUSPECT_DECADES = 3  # beyond the best score that the bulk of the impostor scores leads one to expect
_PAIRS_NAMED = 3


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


def score_labelled(
    trait: Trait[Any], labels: Sequence[str], templates: Sequence[Template], far: float, progress: Progress
) -> tuple[np.ndarray, np.ndarray, list[tuple[int, int]]]:
    """Score every genuine pair, and a random share of the impostor pairs that is enough to place `far` well.

    Args:
        trait: Scores the templates.
        labels: Whose eye each template is of.
        templates: One for each photograph.
        far: The false-match rate that is wanted.
        progress: Reports on the scoring.

    Returns:
        The genuine scores, the impostor scores, and the two templates behind each of the latter.

    Raises:
        InputError: There are too few impostor pairs to show `far`.
    """
    _, eyes, counts = np.unique(labels, return_inverse=True, return_counts=True)
    impostor_pairs = int(len(eyes) ** 2 - counts @ counts) // 2
    check_measurable(impostor_pairs, far)
    impostor_share = _ENOUGH_FALSE_MATCHES / far / impostor_pairs
    rng = np.random.default_rng(0)

    genuine: list[float] = []
    impostor: list[float] = []
    pairs: list[tuple[int, int]] = []
    for probe in progress(range(len(eyes)), len(eyes), "Scoring pairs"):
        same_eye = eyes[:probe] == eyes[probe]
        references = np.flatnonzero(same_eye | (rng.random(probe) < impostor_share))
        if len(references):
            scores = trait.scores(templates[probe], [templates[reference] for reference in references.tolist()])
            genuine += scores[same_eye[references]].tolist()
            impostor += scores[~same_eye[references]].tolist()
            pairs += [(reference, probe) for reference in references[~same_eye[references]].tolist()]
    return np.array(genuine), np.array(impostor), pairs


def warn_of_suspects(
    genuine: np.ndarray, impostor: np.ndarray, pairs: Sequence[tuple[int, int]], names: Sequence[str], far: float
) -> None:
    """Warn of impostor pairs that score as owners do, and far above other strangers: a misfiled photograph does that.

    They stay in, since leaving out a true lookalike would let strangers in.

    Args:
        genuine: From `score_labelled`.
        impostor: Likewise.
        pairs: Likewise.
        names: Of each template's photograph.
        far: The rate that the threshold was fitted for.
    """
    median, upper = np.quantile(impostor, [0.5, 0.8])
    per_decade = (upper - median) / np.log10(0.5 / 0.2)
    is_suspect = impostor > median + per_decade * (np.log10(len(impostor) / 2) + _SUSPECT_DECADES)
    if len(genuine):
        is_suspect &= impostor >= np.quantile(genuine, 0.1)
    if not is_suspect.any():
        return
    worst = [pairs[index] for index in np.argsort(-impostor)[: min(is_suspect.sum(), _PAIRS_NAMED)]]
    named = "; ".join(f"{names[first]} and {names[second]}" for first, second in worst)
    kept, without = (_in_words(fit_threshold(scores, far)) for scores in (impostor, impostor[~is_suspect]))
    message = (
        f"pairs under different labels score as one eye ({is_suspect.sum()} in all): {named}. The threshold is now "
        f"{kept}, and without them it would be {without}. If a photograph is misfiled, move it and calibrate again"
    )
    warnings.warn(message, InputWarning, stacklevel=3)


def _in_words(threshold: Threshold) -> str:
    return f"{threshold.value:.4g} (with a step of {threshold.per_decade:.2g} in a search)"
