"""From linear light to the pixels that a camera stores."""

import cv2
import numpy as np

from sclera_keras.datasets.synthetic.capture import Camera, Capture
from sclera_keras.datasets.synthetic.fields import GAMMA, blur, colour, mix, ramp
from sclera_keras.datasets.synthetic.streams import CaptureStream

_MID_GREY = 0.218  # in linear light: 0.5 to the power of `GAMMA`
# In pixels.
_MIN_LENS_SIGMA = 0.45
_MIN_STREAK_RADIUS = 0.7  # a shorter motion streak is left out
_CHROMA_NOISE_SIGMA = 1.2
_SHARPENING_SIGMA = 1.3


def develop(light: np.ndarray, capture: Capture) -> np.ndarray:
    """Apply the camera's blur, exposure, tone curve, noise and sharpening. It gives RGB uint8 (rows, columns, 3)."""
    camera = capture.camera
    rng = np.random.default_rng([capture.seed, CaptureStream.SENSOR, capture.moment])
    light = _defocus(light, capture, rng)
    light = _shake(light, capture, rng)
    light = light * colour(camera.white_balance * 2**camera.exposure)

    tone = _tone_curve(light, camera.contrast)
    grey = tone.mean(axis=0)
    tone = grey + (tone - grey) * camera.saturation
    tone += _sensor_noise(grey, camera, rng)
    if camera.sharpening:
        tone += camera.sharpening * (grey - blur(grey, _SHARPENING_SIGMA))
    levels = np.clip(tone * 255 + 0.5, 0, 255).astype(np.uint8)
    return cv2.merge(list(levels))


def _blur_planes(planes: np.ndarray, sigma: float) -> np.ndarray:
    return np.stack([blur(plane, sigma) for plane in planes])


def _defocus(light: np.ndarray, capture: Capture, rng: np.random.Generator) -> np.ndarray:
    """Blur all of the frame, and more to the sides of the column that is in focus."""
    iris_width = capture.pose.iris_width
    sharp = _blur_planes(light, max(_MIN_LENS_SIGMA, capture.camera.defocus * iris_width))
    soft = _blur_planes(sharp, capture.camera.depth_blur * iris_width)
    columns = np.arange(light.shape[2], dtype=np.float32)
    across = (columns - capture.pose.centre[0]) / iris_width
    in_focus = rng.uniform(-0.6, 0.6)
    return mix(sharp, soft, ramp(np.abs(across - in_focus), 0.2, 1.3))


def _shake(light: np.ndarray, capture: Capture, rng: np.random.Generator) -> np.ndarray:
    """Smear the frame along a straight streak, in a random direction."""
    radius = capture.camera.shake * capture.pose.iris_width / 2
    if radius < _MIN_STREAK_RADIUS:
        return light
    angle = rng.uniform(0, np.pi)
    centre = int(np.ceil(radius))
    along = np.linspace(-radius, radius, 8 * centre)
    rows = np.round(centre + np.sin(angle) * along).astype(int)
    columns = np.round(centre + np.cos(angle) * along).astype(int)
    streak = np.zeros((2 * centre + 1, 2 * centre + 1), np.float32)
    np.add.at(streak, (rows, columns), 1)
    kernel = streak / streak.sum()
    return np.stack([cv2.filter2D(plane, -1, kernel) for plane in light])


def _tone_curve(light: np.ndarray, contrast: float) -> np.ndarray:
    """Tones in which 1 is white. Contrast pivots on mid grey, and a short shoulder comes before the clip."""
    relative = np.maximum(light, 1e-5) / _MID_GREY
    tone = 0.5 * relative ** np.float32(contrast / GAMMA) * 0.94
    shoulder = 0.5 * np.clip(tone - 0.8, 0, None) * ramp(tone, 0.8, 1.2)
    return tone - shoulder


def _sensor_noise(grey: np.ndarray, camera: Camera, rng: np.random.Generator) -> np.ndarray:
    """(3, rows, columns): fine noise in brightness and coarser noise in colour, both stronger in the shadows."""
    white = rng.standard_normal((4, *grey.shape), np.float32)
    coarseness = rng.uniform(0.3, 0.8)
    luma = blur(white[3], coarseness) * (0.6 + 2 * coarseness)
    chroma = _blur_planes(white[:3], _CHROMA_NOISE_SIGMA) * 2
    strength = camera.noise / 255 * 0.75
    shadow_gain = 1.3 - 0.6 * np.minimum(grey, 1)
    return (luma + chroma) * strength * shadow_gain
