"""Augmentation for training. The paper gives the kinds; ranges that it leaves open are our choice."""

from collections.abc import Callable

import cv2
import numpy as np

# The paper's.
_PHOTOGRAPH_ROTATION = 35  # degrees, either way
_MAP_ROTATION = 20
_MAP_SHIFT = 20  # pixels


class _Picture:
    """An image and its class numbers, which are changed in place. `rng` draws each change."""

    def __init__(self, image: np.ndarray, labels: np.ndarray, rng: np.random.Generator) -> None:
        self.image = image
        self.labels = labels
        self.rng = rng
        self.size = np.array(labels.shape[::-1])  # across, down

    def sometimes(self, chance: float) -> bool:
        return self.rng.random() < chance

    def mirror(self) -> None:
        self.image, self.labels = cv2.flip(self.image, 1), cv2.flip(self.labels, 1)

    def warp(
        self,
        zoom: float | np.ndarray = 1.0,
        rotation: float = 0,
        shear: float = 0,
        shift: float | np.ndarray = 0,
        border: int = cv2.BORDER_CONSTANT,
    ) -> None:
        """Zoom about the centre. Then turn and shear by up to so many degrees, and shift by up to so many pixels."""
        angle, slant = np.radians(self.rng.uniform(-1, 1, 2) * (rotation, shear))
        turning = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        linear = turning @ np.array([[1, np.tan(slant)], [0, 1]]) * zoom
        centre = (self.size - 1) / 2
        matrix = np.column_stack([linear, centre + self.rng.uniform(-1, 1, 2) * shift - linear @ centre])
        size = self.size.tolist()
        self.image = cv2.warpAffine(self.image, matrix, size, flags=cv2.INTER_LINEAR, borderMode=border)
        self.labels = cv2.warpAffine(self.labels, matrix, size, flags=cv2.INTER_NEAREST, borderMode=border)

    def crop(self) -> None:
        """Up to about a tenth from each side."""
        self.warp(zoom=self.rng.uniform(1.1, 1.2, 2), shift=0.05 * self.size)

    def blur(self) -> None:
        self.image = cv2.GaussianBlur(self.image, (7, 7), self.rng.uniform(0.1, 1.5))

    def relight(self, gains: tuple[float, float], tint: float = 0, gamma: float = 1) -> None:
        """Multiply by one of the `gains`, and each channel by up to `tint` more or less. Black stays black."""
        gain = self.rng.uniform(*gains) * self.rng.uniform(1 - tint, 1 + tint, 3)
        levels = np.clip(np.linspace(0, 1, 256)[:, None] * gain, 0, 1) ** gamma
        self.image = cv2.LUT(self.image, np.round(255 * levels[None]).astype(np.uint8))

    def fade(self) -> None:
        """Part of the way to grey."""
        grey = cv2.cvtColor(cv2.cvtColor(self.image, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
        share = self.rng.random()
        self.image = cv2.addWeighted(self.image, 1 - share, grey, share, 0)


def _sclera(picture: _Picture) -> None:
    if picture.sometimes(0.5):
        picture.mirror()
    if picture.sometimes(0.5):
        picture.crop()
    if picture.sometimes(0.5):
        picture.blur()
    picture.relight((0.75, 1.25))
    picture.warp(picture.rng.uniform(0.8, 1.2), _PHOTOGRAPH_ROTATION, shear=8)


def _vessels(picture: _Picture) -> None:
    picture.warp(rotation=_PHOTOGRAPH_ROTATION)
    if picture.sometimes(0.5):
        picture.crop()
    picture.relight((0.8, 1.2), tint=0.08)


def _maps(picture: _Picture) -> None:
    picture.warp(rotation=_MAP_ROTATION, shift=_MAP_SHIFT)


def _cameras(picture: _Picture) -> None:
    """Not in the paper: other framing, colour and focus, so that a network also works with other cameras."""
    if picture.sometimes(0.5):
        picture.mirror()
    picture.warp(picture.rng.uniform(0.8, 1.8), rotation=15, shift=0.1 * picture.size, border=cv2.BORDER_REPLICATE)
    picture.relight((0.65, 1.4), tint=0.15, gamma=picture.rng.uniform(0.7, 1.4))
    if picture.sometimes(0.3):
        picture.fade()
    if picture.sometimes(0.3):
        picture.blur()


def _identities(picture: _Picture) -> None:
    """Not in the papers: for photographs of known eyes. None is mirrored, since it would pass for the other eye."""
    picture.warp(picture.rng.uniform(0.9, 1.1), rotation=10, shift=0.05 * picture.size, border=cv2.BORDER_REPLICATE)
    picture.relight((0.75, 1.25))
    if picture.sometimes(0.3):
        picture.blur()


AUGMENTATIONS: dict[str, Callable[[_Picture], None]] = {
    "sclera": _sclera,
    "vessels": _vessels,
    "maps": _maps,
    "cameras": _cameras,
    "identities": _identities,
}


def augment(name: str, image: np.ndarray, labels: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Augment a uint8 image under a key of `AUGMENTATIONS`, and move its class numbers (rows, columns) with it."""
    picture = _Picture(image, labels, np.random.default_rng(seed))
    AUGMENTATIONS[name](picture)
    return picture.image.reshape(image.shape), picture.labels  # OpenCV drops a lone channel's axis
