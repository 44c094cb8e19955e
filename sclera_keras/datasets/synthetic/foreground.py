"""What comes between the eye and the camera: spectacles, and the finger that pulls a lid down."""

import numpy as np

from sclera_keras.datasets.synthetic.capture import Capture
from sclera_keras.datasets.synthetic.fields import bump, colour, mix, noise, ramp
from sclera_keras.datasets.synthetic.streams import CaptureStream, CaptureTexture, IdentityStream
from sclera_keras.datasets.synthetic.view import View

_COATINGS = ([1, 1, 1], [0.3, 1, 0.5], [0.5, 0.4, 1], [0.9, 0.4, 1])  # the colours that lenses reflect


def with_spectacles(light: np.ndarray, view: View, capture: Capture) -> np.ndarray:
    """Put a lens and its rim in front of the eye. The lens dims and reflects, and does not refract."""
    pair = np.random.default_rng([view.identity.seed, IdentityStream.SPECTACLES])
    rng = np.random.default_rng([capture.seed, CaptureStream.SPECTACLES])
    x, y = view.xy
    half_height = pair.uniform(13, 21)
    squareness = pair.uniform(2, 4.5)
    across = np.abs(x + rng.normal(2, 1.5)) / pair.uniform(21, 27)
    down = np.abs(y - rng.normal(3, 1.5)) / half_height
    past_lens = ((across**squareness + down**squareness) ** (1 / squareness) - 1) * half_height  # about mm

    scale = rng.uniform(0.04, 0.2)
    room = noise(x * scale, y * scale * rng.uniform(0.4, 2), capture.seed + CaptureTexture.LENS, rough=True)
    reflection = rng.uniform(0, 0.04) + rng.uniform(0, 0.6) ** 2 * ramp(room, 0.8, rng.uniform(0.9, 2.5))
    seen_through = light * pair.uniform(0.8, 0.98) + colour(_COATINGS[pair.integers(len(_COATINGS))]) * reflection
    light = mix(light, seen_through, ramp(past_lens, 0.2, -0.2))

    half_width = pair.uniform(0.4, 2.4)
    rim = colour(pair.uniform(0.01, 0.6) ** 2 * np.exp(pair.normal(0, 0.4, 3)))
    shine = pair.uniform(0, 0.5) * bump(past_lens - 0.7 * half_width, 0.25 * half_width) * ramp(room, -1, 1)
    return mix(light, rim + shine, ramp(np.abs(past_lens - half_width), half_width + 0.25, half_width - 0.25))


def with_finger(light: np.ndarray, view: View, capture: Capture) -> np.ndarray:
    """Put a fingertip on the skin below the lower lid."""
    rng = np.random.default_rng([capture.seed, CaptureStream.FINGER])
    x, y = view.xy
    half_width = rng.uniform(6, 8.5)
    lid = float(view.lid(np.zeros(1), upper=False)[0])
    below_tip = y - (lid + view.rim_width + rng.uniform(0.5, 5))
    across = x - rng.normal(0, 2.5) - rng.normal(0, 0.3) * below_tip
    from_axis = np.hypot(across, np.minimum(below_tip - half_width, 0)) / half_width

    roundness = np.sqrt(np.maximum(1 - 0.8 * from_axis**2, 0.1))
    skin = colour(mix(view.identity.skin, np.array([0.7, 0.42, 0.35]), rng.uniform(0.1, 0.6)))
    on_nail = (rng.random() < 0.6) * ramp(from_axis, 0.75, 0.68) * ramp(below_tip, 14, 13)
    finger = mix(skin, colour([0.75, 0.55, 0.52]), on_nail) * roundness
    shadowed = light * (1 - 0.5 * ramp(from_axis, 1.25, 0.95))
    return mix(shadowed, finger, ramp(from_axis, 1.03, 0.97))
