"""Real vessels, taken off the retina's orange so that they can be painted on white."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from sclera_keras.datasets.synthetic.fields import blur
from sclera_keras.io import images


@dataclass(frozen=True)
class Retina:
    """One photograph of CHASE_DB1. Each array is (rows, columns).

    Attributes:
        density: How much darker than its surroundings a pixel's green is, as a logarithm.
        cover: 255 on a traced vessel, and 0 off it.
        field_of_view: 1 inside the camera's circle, and 0 outside it.
    """

    density: np.ndarray
    cover: np.ndarray
    field_of_view: np.ndarray

    @classmethod
    def read(cls, photograph: Path, tracing: Path) -> "Retina":
        """Read a `photograph`, and the `tracing` of its vessels."""
        image = images.read_image(photograph)
        log_green = np.log(image[..., 1] + np.float32(12))
        return cls(
            density=np.clip(blur(log_green, 14) - log_green, -0.1, 1),
            cover=images.read_mask(tracing) * 255.0,
            field_of_view=cv2.erode((image[..., 0] > 20).astype(np.uint8), np.ones((31, 31), np.uint8)),
        )

    def painted(self, white: float, contrast: float, absorption: np.ndarray) -> np.ndarray:
        """RGB in 1-255: the vessels on a ground of level `white`. `absorption` is a vessel's, for each colour."""
        return np.clip(white * np.exp(-contrast * self.density[..., None] * absorption), 1, 255)
