"""The scores that a gallery's threshold is set from."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sclera_keras.gallery.schemes import Scheme
from sclera_keras.gallery.store import Template
from sclera_keras.io.parallel import Progress
from sclera_keras.metrics.thresholds import check_measurable

_ENOUGH_FALSE_MATCHES = 100


class Calibration(NamedTuple):
    """A new threshold, and the rates that it gives, pair by pair, on the photographs that it was set from."""

    threshold: float
    genuine_pairs: int
    impostor_pairs: int
    false_match_rate: float
    miss_rate: float | None

    @classmethod
    def of(cls, threshold: float, genuine: np.ndarray, impostor: np.ndarray) -> "Calibration":
        miss_rate = float(np.mean(genuine < threshold)) if len(genuine) else None
        return cls(threshold, len(genuine), len(impostor), float(np.mean(impostor >= threshold)), miss_rate)


def score_labelled(
    scheme: Scheme, labels: Sequence[str], templates: Sequence[Template], far: float, progress: Progress
) -> tuple[np.ndarray, np.ndarray]:
    """The scores of every genuine pair, and of as many impostor pairs as it takes to place `far` well."""
    _, eyes, counts = np.unique(labels, return_inverse=True, return_counts=True)
    impostors = int(len(eyes) ** 2 - counts @ counts) // 2
    check_measurable(impostors, far)
    share, rng = _ENOUGH_FALSE_MATCHES / far / impostors, np.random.default_rng(0)
    scores, same = [], []
    for row in progress(range(len(eyes)), len(eyes), "Scoring pairs"):
        earlier = np.flatnonzero((eyes[:row] == eyes[row]) | (rng.random(row) < share))
        if len(earlier):
            scores.append(scheme.scores(templates[row], [templates[other] for other in earlier.tolist()]))
            same.append(eyes[earlier] == eyes[row])
    every, genuine = np.concatenate(scores), np.concatenate(same)
    return every[genuine], every[~genuine]
