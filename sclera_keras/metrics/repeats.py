"""One curve for several repeats of a protocol."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sclera_keras.metrics.scores import Roc, Scores


@dataclass(frozen=True, eq=False)
class Repeats:
    """The `Scores` of each draw of templates, or of each key. It is plotted as one `Scores` is."""

    each: Sequence[Scores]

    @cached_property
    def roc(self) -> Roc:
        """The mean curve, whose EER and AUC are exactly the means of the repeats'. Thresholds are means too.

        Points are averaged where their two rates have the same sum. Pooling the scores would give another EER.
        """
        curves = [scores.roc for scores in self.each]
        if len(curves) == 1:
            return curves[0]
        own_sums = [curve.fmr + curve.verification_rate for curve in curves]
        sums = np.unique(np.concatenate(own_sums))
        total = np.zeros((len(Roc._fields), len(sums)))
        for (fmr, rate, thresholds), own in zip(curves, own_sums, strict=True):
            total += np.interp(sums, own, fmr), np.interp(sums, own, rate), thresholds[np.searchsorted(own, sums)]
        return Roc(*total / len(curves))

    @property
    def eer(self) -> float:
        """The mean equal error rate."""
        return float(np.mean([scores.eer for scores in self.each]))

    @property
    def auc(self) -> float:
        """The mean area under the ROC curve."""
        return float(np.mean([scores.auc for scores in self.each]))

    @property
    def acquired(self) -> tuple[np.ndarray, np.ndarray]:
        """The first repeat's, whose numbers say which rates can be measured."""
        return self.each[0].acquired
