"""One identity and one capture to a photograph with its exact masks."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from sclera_keras.datasets.synthetic.capture import Capture
from sclera_keras.datasets.synthetic.eyeball import paint_eyeball
from sclera_keras.datasets.synthetic.fields import colour, mix
from sclera_keras.datasets.synthetic.foreground import with_finger, with_spectacles
from sclera_keras.datasets.synthetic.hair import paint_hair
from sclera_keras.datasets.synthetic.identity import Identity
from sclera_keras.datasets.synthetic.sensor import develop
from sclera_keras.datasets.synthetic.skin import paint_skin
from sclera_keras.datasets.synthetic.streams import IdentityStream
from sclera_keras.datasets.synthetic.view import View
from sclera_keras.io import images


@dataclass(frozen=True)
class Rendering:
    """A rendered photograph, and its masks, which are (rows, columns)."""

    jpeg: bytes
    sclera: np.ndarray  # bool. Lashes in front of the sclera do not cut it.
    iris: np.ndarray  # bool, with the pupil
    vessel_cover: np.ndarray  # the share of each sclera pixel that a vessel covers; 0 behind a lash

    @property
    def image(self) -> np.ndarray:
        """RGB uint8 (rows, columns, 3), decoded anew at each use."""
        return images.read_image(self.jpeg)

    @property
    def vessels(self) -> np.ndarray:
        """bool (rows, columns): where vessels, surface or deep, cover at least half of a pixel."""
        return self.vessel_cover >= 0.5


class RawRendering(NamedTuple):
    """A `Rendering` that has not been compressed."""

    image: np.ndarray  # RGB uint8
    sclera: np.ndarray
    iris: np.ndarray
    vessel_cover: np.ndarray
    vessel_density: np.ndarray  # the vessels' optical density in green light


def render(identity: Identity, capture: Capture) -> Rendering:
    """Photograph an eye, at the size `capture.pose.size`. The same arguments always give the same picture."""
    raw = render_raw(identity, capture)
    jpeg = images.encode_jpeg(raw.image, capture.camera.jpeg_quality)
    return Rendering(jpeg, raw.sclera, raw.iris, raw.vessel_cover)


def render_raw(identity: Identity, capture: Capture) -> RawRendering:
    """As `render`, for a picture that is to be degraded before it is stored."""
    view = View(identity, capture.pose)
    light = paint_skin(view, capture)
    hair, lash_shadow = paint_hair(view, capture)

    # The eyeball is costly, so it is painted only around the opening.
    left, top, right, bottom = view.opening_box()
    box = np.s_[..., top:bottom, left:right]
    x, y = capture.pose.centre
    inset_pose = replace(capture.pose, size=(right - left, bottom - top), centre=(x - left, y - top))
    inset = View(identity, inset_pose)
    eyeball = paint_eyeball(inset, capture, lash_shadow[box])
    light[box] = mix(light[box], eyeball, inset.opening)
    light = mix(light, _hair_colour(identity), hair)
    if capture.pose.lid_pull:
        light = with_finger(light, view, capture)
    if capture.spectacles:
        light = with_spectacles(light, view, capture)

    sclera = np.zeros_like(hair, bool)
    sclera[box] = inset.sclera_mask
    iris = np.zeros_like(hair, bool)
    iris[box] = inset.iris_mask
    vessel_cover = np.zeros_like(hair)
    vessel_cover[box] = inset.vessel_layers[2] * inset.sclera_mask * (hair[box] < 0.5)
    vessel_density = np.zeros_like(hair)
    vessel_density[box] = inset.vessel_layers[:2].sum(0) * identity.redness * capture.redness
    return RawRendering(develop(light, capture), sclera, iris, vessel_cover, vessel_density)


def _hair_colour(identity: Identity) -> np.ndarray:
    """Mostly near black. Fair hair goes with light skin."""
    rng = np.random.default_rng([identity.seed, IdentityStream.HAIR_COLOUR])
    fairness = rng.uniform() ** 3 * (1 - identity.skin_tone)
    return colour([0.012, 0.009, 0.008]) + colour([0.25, 0.15, 0.08]) * float(fairness)
