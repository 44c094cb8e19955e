"""Sclera and periocular evidence from one photograph, as one score."""

from typing import NamedTuple, Self

import numpy as np

from sclera_keras.eye import Description
from sclera_keras.protection.bsif import Periocular

# χ² between strangers under one camera is about this. Each halving of it is worth so many points of geometric score.
_STRANGERS, _POINTS_PER_HALVING = 1.8, 6.0
MOST_POINTS = 5.0


class Both(NamedTuple):
    """One photograph, read for both traits."""

    eye: Description
    periocular: Periocular

    @property
    def fingerprint(self) -> str:
        return f"{self.eye.fingerprint}+{self.periocular.fingerprint}"

    def require_usable(self) -> Self:
        """This, or UnusablePhotograph if either trait is."""
        self.eye.require_usable()
        self.periocular.require_usable()
        return self


def fuse(geometric: np.ndarray, chi2: np.ndarray) -> np.ndarray:
    """On the geometric score's scale. χ² depends on the camera and the crop, so its say is limited."""
    halvings = np.log2(_STRANGERS / np.maximum(chi2, 1e-6))
    return geometric + np.clip(_POINTS_PER_HALVING * halvings, -MOST_POINTS, MOST_POINTS)
