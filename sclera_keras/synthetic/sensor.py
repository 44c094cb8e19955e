"""From linear light to the pixels that a camera stores."""

import cv2
import numpy as np

from sclera_keras.synthetic.capture import Capture
from sclera_keras.synthetic.fields import blur, colour, mix, ramp


def develop(light: np.ndarray, capture: Capture) -> np.ndarray:
    """Planes of linear light (3, rows, columns) to RGB uint8 (rows, columns, 3), not yet compressed."""
    camera, rng = capture.camera, np.random.default_rng([capture.seed, 2])
    light = _through_lens(light, capture, rng) * colour(camera.white_balance * 2**camera.exposure)
    # Contrast pivots on mid grey; a short shoulder comes before the clip.
    tone = 0.5 * (np.maximum(light, 1e-5) / 0.218) ** np.float32(camera.contrast / 2.2) * 0.94
    tone = tone - 0.5 * np.clip(tone - 0.8, 0, None) * ramp(tone, 0.8, 1.2)
    grey = tone.mean(0)
    tone = grey + (tone - grey) * camera.saturation

    grain = rng.standard_normal((4, *grey.shape), np.float32)
    coarseness = rng.uniform(0.3, 0.8)
    speckle = blur(grain[3], coarseness) * (0.6 + 2 * coarseness) + np.stack([blur(p, 1.2) for p in grain[:3]]) * 2
    tone += speckle * (camera.noise / 255 * 0.75) * (1.3 - 0.6 * np.minimum(grey, 1))
    if camera.sharpening:
        tone += camera.sharpening * (grey - blur(grey, 1.3))
    return cv2.merge(list(np.clip(tone * 255 + 0.5, 0, 255).astype(np.uint8)))


def _through_lens(light: np.ndarray, capture: Capture, rng: np.random.Generator) -> np.ndarray:
    camera, iris_width = capture.camera, capture.pose.iris_width
    columns = light.shape[2]
    sharp = np.stack([blur(plane, max(0.45, camera.defocus * iris_width)) for plane in light])
    soft = np.stack([blur(plane, camera.depth_blur * iris_width) for plane in sharp])
    depth = (np.arange(columns, dtype=np.float32) - capture.pose.centre[0]) / iris_width
    light = mix(sharp, soft, ramp(np.abs(depth - rng.uniform(-0.6, 0.6)), 0.2, 1.3))

    reach = camera.shake * iris_width / 2
    if reach < 0.7:
        return light
    half, angle = int(np.ceil(reach)), rng.uniform(0, np.pi)
    streak = np.zeros((2 * half + 1, 2 * half + 1), np.float32)
    steps = np.linspace(-reach, reach, 8 * half)
    np.add.at(streak, tuple(np.round(half + np.outer([np.sin(angle), np.cos(angle)], steps)).astype(int)), 1)
    return np.stack([cv2.filter2D(plane, -1, streak / streak.sum()) for plane in light])
