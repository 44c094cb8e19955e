"""What lies on a real sclera and is no vessel: folds, pigment, yellowing and wet glare."""

import numpy as np

from sclera_keras.datasets.synthetic.capture import Capture
from sclera_keras.datasets.synthetic.fields import blur, bump, colour, noise, ramp
from sclera_keras.datasets.synthetic.streams import CaptureStream, CaptureTexture, IdentityStream, IdentityTexture
from sclera_keras.datasets.synthetic.view import View

# Absorption of red, green and blue.
_FOLD = colour([0.35, 1, 0.95])
_SPOT = colour([0.5, 0.85, 1.5])
_FRECKLE = colour([0.6, 0.9, 1.3])
_YELLOW = colour([0.05, 0.22, 0.75])
_HAZE = colour([1, 0.85, 0.55])


def blemishes(view: View, capture: Capture, u: np.ndarray, v: np.ndarray) -> np.ndarray:
    """The optical densities (3, rows, columns) of folds, pigment spots and the limbus's blue haze.

    `u` and `v` place each pixel on the eyeball, in mm. The folds are pink lines along the lower lid and in the corners.
    Everyone has them, so a vessel network must learn to leave them out.
    """
    rng = np.random.default_rng([view.identity.seed, IdentityStream.BLEMISHES])
    x, y = view.xy
    radius = view.iris_plane.radius
    waver = noise(x * 0.2, y * 0.2, capture.seed + CaptureTexture.FOLDS)

    above_lid = -view.to_frame(view.grid_below) + 0.12 * waver
    folds = rng.uniform(0, 0.35) * ramp(above_lid, rng.uniform(0.5, 2.2), 0)
    for distance in (above_lid, above_lid, 0.2 * waver - view.flesh):
        line = bump(distance - rng.uniform(0.2, 1.3), rng.uniform(0.05, 0.2))
        folds = folds + rng.uniform(0, 0.22) * line * ramp(waver, -1.5, 1)

    spots = noise(u * 1.6, v * 1.6, view.identity.seed + IdentityTexture.PIGMENT_SPOTS, rough=True)
    pigment = rng.uniform(0, 0.7) ** 2 * ramp(spots + 1.3 * ramp(radius, 1.35, 1), 1.8, 3.2)
    haze = rng.uniform(0, 0.35) * ramp(radius, rng.uniform(1.1, 1.45), 0.95)
    return _FOLD * folds + _SPOT * pigment + _HAZE * haze


def weathering(view: View, u: np.ndarray, v: np.ndarray) -> np.ndarray:
    """The optical densities (3, rows, columns) of freckles and yellowing. The arguments are those of `blemishes`."""
    identity = view.identity
    rng = np.random.default_rng([identity.seed, IdentityStream.WEATHERING])
    radius = view.iris_plane.radius
    patches = noise(u * 0.25, v * 0.25, identity.seed + IdentityTexture.SCLERA_YELLOWING, rough=True)
    grain = rng.uniform(0.8, 3.5)
    flecks = noise(u * grain, v * grain, identity.seed + IdentityTexture.SCLERA_FRECKLES, rough=True)

    exposed = bump(v, rng.uniform(3, 9))
    ring = rng.uniform(0, 1.2) * ramp(radius + 0.06 * patches, rng.uniform(1.08, 1.4), 0.98)
    freckles = ring * (1 + 0.3 * flecks) + ramp(flecks + 0.8 * patches + exposed, rng.uniform(0.8, 2.2), 4.2)
    yellowing = (0.35 + 0.65 * exposed) * (1 + 0.3 * patches)
    return _FRECKLE * (identity.freckles * freckles) + _YELLOW * (identity.yellowing * yellowing)


def wet_glare(view: View, capture: Capture) -> np.ndarray:
    """The tear film's sparkle in one patch and in the corners, as light (rows, columns) to be added."""
    rng = np.random.default_rng([capture.seed, CaptureStream.WET_GLARE])
    x, y = view.xy
    grain = rng.uniform(1, 4)
    ripples = noise(x * grain, y * grain * rng.uniform(0.5, 1.5), capture.seed + CaptureTexture.SPARKLE)
    patch = bump(np.hypot(x - rng.uniform(-10, 10), y - rng.uniform(-3, 6)), rng.uniform(0.6, 2.2))
    wet = capture.wetness * (2.2 * patch + 1.2 * ramp(view.flesh, -2.5, 0))
    sparkle = blur(ramp(ripples + wet, 2.9, 3.3) * ramp(wet, 0.1, 0.6), rng.uniform(0, 0.1) * view.scale)
    return sparkle * rng.uniform(0.2, 1.5) + 0.08 * capture.wetness * patch
