"""The scores that a gallery's threshold is set from."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from sclera_keras.io.parallel import Progress
from sclera_keras.metrics.thresholds import check_measurable
from sclera_keras.traits import Template, Trait

_ENOUGH_FALSE_MATCHES = 100  # to place a rate within about a tenth of itself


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
) -> tuple[np.ndarray, np.ndarray]:
    """Score every genuine pair, and a random share of the impostor pairs that is enough to place `far` well.

    Args:
        trait: Scores the templates.
        labels: Whose eye each template is of.
        templates: One for each photograph.
        far: The false-match rate that is wanted.
        progress: Reports on the scoring.

    Returns:
        The genuine scores, and the impostor scores.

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
    for probe in progress(range(len(eyes)), len(eyes), "Scoring pairs"):
        same_eye = eyes[:probe] == eyes[probe]
        references = np.flatnonzero(same_eye | (rng.random(probe) < impostor_share))
        if len(references):
            scores = trait.scores(templates[probe], [templates[reference] for reference in references.tolist()])
            genuine += scores[same_eye[references]].tolist()
            impostor += scores[~same_eye[references]].tolist()
    return np.array(genuine), np.array(impostor)
