"""Marks: patterns that two photographs can share and two eyes do not, such as a watermark or lint on the lens."""

from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np

from sclera_keras.datasets.synthetic.fields import blur
from sclera_keras.datasets.synthetic.mark_patterns import PATTERNS, SIDE, Pattern


@dataclass(frozen=True)
class Ink:
    """How a pattern shows in a photograph."""

    colour: tuple[float, float, float]  # RGB in 0-255
    opacity: float
    blend: Literal["over", "multiply", "add"] = "over"  # as paint, as a filter, or as a reflection

    @classmethod
    def draw(cls, rng: np.random.Generator) -> "Ink":
        """Draw an ink of any colour, blood's among them, from barely seen to nearly opaque."""
        grey = rng.uniform(0, 110) + rng.normal(0, 8, 3)
        blood = np.array([rng.uniform(110, 255), 0, 0]) + rng.uniform(0, 90) + rng.normal(0, 15, 3)
        colours = (grey, blood, rng.uniform(0, 255, 3), rng.uniform(200, 255, 3))
        choice = rng.choice(len(colours), p=(0.3, 0.3, 0.28, 0.12))
        red, green, blue = np.clip(colours[choice], 0, 255).tolist()
        opacity = float(np.exp(rng.triangular(np.log(0.03), np.log(0.35), np.log(0.95))))
        blends: tuple[Literal["over", "multiply", "add"], ...] = ("over", "multiply", "add")
        return cls((red, green, blue), opacity, blends[rng.choice(len(blends), p=(0.7, 0.22, 0.08))])

    @classmethod
    def draw_bloodlike(cls, rng: np.random.Generator) -> "Ink":
        """Draw an ink that no colour tells from a vessel, so that only its shape and its surroundings can."""
        green = rng.uniform(0, 100)
        colour = (rng.uniform(140, 255), green, float(np.clip(green + rng.normal(5, 12), 0, 255)))
        opacity = float(np.exp(rng.uniform(np.log(0.07), np.log(0.7))))
        return cls(colour, opacity, "over" if rng.random() < 0.8 else "multiply")

    def apply(self, image: np.ndarray, cover: np.ndarray) -> np.ndarray:
        """Put the ink on an RGB `image` in 0-255, where `cover` (rows, columns) in 0-1 says. It gives uint8."""
        under = image.astype(np.float32)
        colour = np.array(self.colour, np.float32)
        if self.blend == "over":
            change = colour - under
        elif self.blend == "multiply":
            change = under * (colour / 255 - 1)
        else:
            change = colour * np.float32(0.5)
        return np.clip(under + change * (self.opacity * cover)[..., None] + 0.5, 0, 255).astype(np.uint8)


@dataclass(frozen=True, eq=False)
class Mark:
    """A pattern that stays with the frame. `Mark.draw(rng, "text").apply(image)` watermarks a picture."""

    cover: np.ndarray  # uint8 (SIDE, SIDE). It spans a photograph's longer side, from the top left corner.
    ink: Ink

    @classmethod
    def draw(cls, rng: np.random.Generator, kind: str | None = None) -> "Mark":
        """Draw a mark, sharp or soft, at any angle. Its `kind` is one of `PATTERNS`, by default any."""
        pattern = PATTERNS[kind or str(rng.choice(list(PATTERNS)))]
        softness = rng.choice([0.6, rng.uniform(0.6, 3.5)])
        degrees = rng.choice([0, rng.uniform(-90, 90)])
        return cls.of(pattern, Ink.draw(rng), rng, softness, degrees)

    @classmethod
    def of(cls, pattern: Pattern, ink: Ink, rng: np.random.Generator, softness: float, degrees: float = 0) -> "Mark":
        """Make a mark from its parts. `softness` is a Gaussian's σ, in pixels of the canvas."""
        canvas = np.zeros((SIDE, SIDE), np.uint8)
        pattern(canvas, rng)
        rotation = cv2.getRotationMatrix2D((SIDE / 2, SIDE / 2), degrees, 1)
        turned = cv2.warpAffine(canvas, rotation, (SIDE, SIDE), borderMode=cv2.BORDER_REFLECT)
        return cls(blur(turned, softness), ink)

    def apply(self, image: np.ndarray) -> np.ndarray:
        """A marked copy of an RGB uint8 `image`."""
        rows, columns = image.shape[:2]
        side = max(rows, columns)
        cover = cv2.resize(self.cover, (side, side), interpolation=cv2.INTER_AREA if side < SIDE else cv2.INTER_LINEAR)
        return self.ink.apply(image, cover[:rows, :columns] / np.float32(255))
