"""One identity and one capture to a photograph with its exact masks."""

import io
from dataclasses import dataclass, replace

import numpy as np

from sclera_keras.io import images
from sclera_keras.synthetic.capture import Capture
from sclera_keras.synthetic.eyeball import paint_eyeball
from sclera_keras.synthetic.fields import colour, mix
from sclera_keras.synthetic.hair import paint_hair
from sclera_keras.synthetic.identity import Identity
from sclera_keras.synthetic.sensor import develop
from sclera_keras.synthetic.skin import paint_skin
from sclera_keras.synthetic.view import View


@dataclass(frozen=True)
class Rendering:
    """A rendered photograph. The masks are (rows, columns)."""

    jpeg: bytes
    sclera: np.ndarray  # bool
    iris: np.ndarray  # bool, with the pupil
    vessel_cover: np.ndarray  # float32: the share of each sclera pixel that a vessel covers

    @property
    def image(self) -> np.ndarray:
        """RGB uint8."""
        return images.read_image(io.BytesIO(self.jpeg))

    @property
    def vessels(self) -> np.ndarray:
        """True where vessels, surface or deep, cover at least half of a pixel."""
        return self.vessel_cover >= 0.5


def render(identity: Identity, capture: Capture) -> Rendering:
    """The same arguments always give the same picture."""
    view = View(identity, capture.pose)
    light = paint_skin(view, capture)
    hair, lash_shadow = paint_hair(view, capture)

    # The eyeball is costly, so it is painted only around the opening.
    left, top, right, bottom = view.opening_box()
    x, y = capture.pose.centre
    inset = View(identity, replace(capture.pose, size=(right - left, bottom - top), centre=(x - left, y - top)))
    box = np.s_[..., top:bottom, left:right]
    light[box] = mix(light[box], paint_eyeball(inset, capture, lash_shadow[box]), inset.opening)

    fairness = np.random.default_rng([identity.seed, 4]).uniform() ** 3 * (1 - identity.skin_tone)
    light = mix(light, colour([0.012, 0.009, 0.008]) + colour([0.25, 0.15, 0.08]) * float(fairness), hair)

    sclera, iris, cover = np.zeros_like(hair, bool), np.zeros_like(hair, bool), np.zeros_like(hair)
    sclera[box], iris[box] = inset.sclera_mask, inset.iris_mask
    cover[box] = inset.vessel_layers[2] * inset.sclera_mask * (hair[box] < 0.5)
    return Rendering(images.encode_jpeg(develop(light, capture), capture.camera.jpeg_quality), sclera, iris, cover)
