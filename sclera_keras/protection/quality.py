"""Refusing periocular pictures whose texture comes from a fault, and not from the skin.

BSIF histograms count whatever is in the picture. Blur, noise or a watermark moves every eye's histograms the same way,
so strangers who share one look alike. A key makes that worse, since it measures from the mean of good pictures.
"""

import math
from dataclasses import dataclass

import numpy as np

from sclera_keras import eye
from sclera_keras.protection.quality_network import CAUSES, predict
from sclera_keras.protection.spectrum import Regularity, regularity

ADVICE = {
    **{reason: eye.ADVICE[reason] for reason in ("too_dark", "no_eye", "blurred")},
    "burnt_out": "the skin is burnt out: lower the exposure, or turn off the flash",
    "noisy": "noise or compression hides the skin's texture: add light, and send the camera's own file",
    "overlaid": "a pattern or a border covers the skin: clean the lens, and send the photograph with nothing added",
}

# weights/bsif/README.md says how these were set.
MIN_EYE = 0.5
MAX_SHARED_TEXTURE = 0.085
MAX_CONVERGENCE = 0.06
MAX_BURNT = 0.2
MAX_REGULARITY = Regularity(peak=30, echo=0.17)
_WHITE = 250  # a grey level
_DIM = 40  # a mean grey level. It refuses nothing: it only names the cause of a refusal.


@dataclass(frozen=True)
class TextureQuality:
    """What was measured of a periocular picture. The first four are a network's, and weights/bsif defines them."""

    eye: float  # a probability
    shared_texture: float  # a squared distance between root histograms, by which two strangers are about 1.3 apart
    convergence: float  # the share of that distance between two strangers which the faults take away
    cause: str  # the likeliest fault, if there is one: `blurred`, `noisy` or `overlaid`
    brightness: float  # the mean grey level
    burnt: float  # the share of white pixels. A flat area gets the same code on every face.
    regularity: Regularity = Regularity()  # noqa: RUF009

    @property
    def reason(self) -> str:
        """Why the picture is refused: a key of `ADVICE`, or empty if it is usable."""
        if self.eye < MIN_EYE:
            reason = "no_eye"
        elif self.shared_texture > MAX_SHARED_TEXTURE or self.convergence > MAX_CONVERGENCE:
            reason = self.cause
        elif self.regularity.peak > MAX_REGULARITY.peak:
            reason = "overlaid"
        elif self.regularity.echo > MAX_REGULARITY.echo:
            reason = "blurred"
        elif self.burnt > MAX_BURNT:
            reason = "burnt_out"
        else:
            return ""
        return "too_dark" if self.brightness < _DIM else reason


def measure(grey: np.ndarray) -> TextureQuality:
    """Measure a uint8 (128, 128) picture, as `Bsif` reads it. The result does not depend on the BSIF filters."""
    outputs = predict(grey)
    return TextureQuality(
        eye=(1 + math.tanh(outputs["eye"] / 2)) / 2,
        shared_texture=math.exp(outputs["shared_texture"]),
        convergence=math.exp(outputs["convergence"]),
        cause=max(CAUSES, key=outputs.__getitem__),
        brightness=float(grey.mean()),
        burnt=float(np.mean(grey >= _WHITE)),
        regularity=regularity(grey),
    )
