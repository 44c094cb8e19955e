"""A whole trait in one file: the colour of the photograph."""

from dataclasses import dataclass

import numpy as np

from sclera_keras.errors import UnusablePhotograph
from sclera_keras.io.images import pixels_of
from sclera_keras.metrics.thresholds import Threshold
from sclera_keras.traits import Sampler, Template, Trait


@dataclass(frozen=True)
class Colour:
    rgb: bytes
    fingerprint: str = "mean"

    def require_usable(self):
        if not any(self.rgb):
            raise UnusablePhotograph("turn on the light", reason="black")
        return self


class Tint(Trait[Colour]):
    name = "tint"
    version = "mean-colour-1"
    sample_type = Colour
    default_threshold = Threshold(-20, 1)

    def sampler(self, options, fingerprint=None):
        return Sampler(lambda photograph: Colour(np.uint8(pixels_of(photograph).mean((0, 1))).tobytes()), "mean")

    def encode(self, sample):
        return Template(sample.rgb)

    def scores(self, probe, references):
        return np.array([-np.linalg.norm(np.subtract([*probe.summary], [*other.summary])) for other in references])
