"""Augmentation for training, through imgaug. The paper gives the kinds; ranges that it leaves open are our choice."""

from collections.abc import Callable

import imgaug.augmenters as iaa
import numpy as np
from imgaug.augmentables.segmaps import SegmentationMapsOnImage

# The paper's.
_PHOTOGRAPH_ROTATION = (-35, 35)  # degrees
_MAP_ROTATION = (-20, 20)  # degrees
_MAP_SHIFT = (-20, 20)  # pixels


def _crop() -> iaa.Augmenter:
    """Up to a tenth from each side. imgaug's own Crop fails on NumPy 2.4."""
    shift = (-0.05, 0.05)
    return iaa.Affine(scale={"x": (1.1, 1.2), "y": (1.1, 1.2)}, translate_percent={"x": shift, "y": shift})


def _sclera() -> list[iaa.Augmenter]:
    return [
        iaa.Fliplr(0.5),
        iaa.Sometimes(0.5, _crop()),
        iaa.Sometimes(0.5, iaa.GaussianBlur((0, 1.5))),
        iaa.Multiply((0.75, 1.25)),
        iaa.Affine(scale=(0.8, 1.2), rotate=_PHOTOGRAPH_ROTATION, shear=(-8, 8)),
    ]


def _vessels() -> list[iaa.Augmenter]:
    # Colour is changed by gains alone, so that masked pixels stay black.
    return [
        iaa.Affine(rotate=_PHOTOGRAPH_ROTATION),
        iaa.Sometimes(0.5, _crop()),
        iaa.Multiply((0.8, 1.2)),
        iaa.Multiply((0.92, 1.08), per_channel=True),
    ]


def _maps() -> list[iaa.Augmenter]:
    return [iaa.Affine(translate_px={"x": _MAP_SHIFT, "y": _MAP_SHIFT}, rotate=_MAP_ROTATION)]


def _cameras() -> list[iaa.Augmenter]:
    """Not in the paper: other framing, colour and focus, so that a network also works with other cameras."""
    shift = (-0.1, 0.1)
    return [
        iaa.Fliplr(0.5),
        iaa.Affine(scale=(0.8, 1.8), rotate=(-15, 15), translate_percent={"x": shift, "y": shift}, mode="edge"),
        iaa.Multiply((0.65, 1.4)),
        iaa.Multiply((0.85, 1.15), per_channel=True),
        iaa.GammaContrast((0.7, 1.4)),
        iaa.Sometimes(0.3, iaa.Grayscale((0.0, 1.0))),
        iaa.Sometimes(0.3, iaa.GaussianBlur((0, 1.5))),
    ]


AUGMENTATIONS: dict[str, Callable[[], list[iaa.Augmenter]]] = {
    "sclera": _sclera,
    "vessels": _vessels,
    "maps": _maps,
    "cameras": _cameras,
}


def augment(name: str, image: np.ndarray, labels: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Augment a uint8 image under a key of `AUGMENTATIONS`, and move its class numbers (rows, columns) with it."""
    # Augmenters keep state, so each call builds its own: tf.data calls from many threads.
    augmenter = iaa.Sequential(AUGMENTATIONS[name]())
    augmenter.seed_(seed)
    image, moved = augmenter(image=image, segmentation_maps=SegmentationMapsOnImage(labels, image.shape))
    return image, moved.get_arr()
