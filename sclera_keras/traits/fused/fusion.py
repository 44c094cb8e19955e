"""Sclera and periocular evidence from one photograph, as one score."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from sclera_keras.eye import Description
from sclera_keras.matching.features import Features
from sclera_keras.matching.matchers import GEOMETRIC, Matcher
from sclera_keras.protection.bsif import Periocular
from sclera_keras.traits.periocular import CHI2

STRANGERS_CHI2 = 1.8  # about what strangers have under one camera; it leaves the geometric score as it is
SCORE_PER_HALVING = 6.0  # of χ²
MAX_ADJUSTMENT = 5.0  # χ² depends on the camera and the crop, so its say is limited


class Both(NamedTuple):
    """One photograph, read for both traits."""

    eye: Description
    periocular: Periocular

    @property
    def fingerprint(self) -> str:
        """The preset's and the filters', joined by `+`."""
        return f"{self.eye.fingerprint}+{self.periocular.fingerprint}"

    def require_usable(self) -> Self:
        """This sample.

        Raises:
            UnusablePhotograph: The sclera is refused, or the picture is blank.
        """
        self.eye.require_usable()
        # Poor skin is no reason to refuse: the threshold allows for all that it can add to a stranger's score.
        self.periocular.require_contrast()
        return self


def fuse(geometric: np.ndarray, chi2: np.ndarray) -> np.ndarray:
    """Move geometric scores by what the skin says.

    Args:
        geometric: The geometric matcher's score of each pair.
        chi2: The χ² distance between the same pairs' BSIF histograms.

    Returns:
        Scores on the geometric scale, each moved by at most `MAX_ADJUSTMENT`.
    """
    halvings = np.log2(STRANGERS_CHI2 / np.maximum(chi2, 1e-6))
    return geometric + np.clip(SCORE_PER_HALVING * halvings, -MAX_ADJUSTMENT, MAX_ADJUSTMENT)


class Evidence(NamedTuple):
    """What the fused matcher compares."""

    vessels: Features
    histograms: np.ndarray


def _evidence(sample: Both) -> Evidence:
    return Evidence(GEOMETRIC.template(sample.eye), CHI2.template(sample.periocular))


def _fused_scores(
    vessels: Matcher[Description, Features], probe: Evidence, references: Sequence[Evidence]
) -> np.ndarray:
    geometric = vessels.scores(probe.vessels, [reference.vessels for reference in references])
    chi2 = -CHI2.scores(probe.histograms, [reference.histograms for reference in references])
    return fuse(geometric, chi2)


FUSED: Matcher[Both, Evidence] = Matcher(
    _evidence, partial(_fused_scores, GEOMETRIC), scores_any_way_up=partial(_fused_scores, GEOMETRIC.any_way_up())
)
