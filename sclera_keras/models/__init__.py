"""The networks, losses and metrics, in plain Keras. Importing this registers them, so that `.keras` files load."""

from collections.abc import Callable

import keras

from sclera_keras.models.finder import eye_inspector, eye_scanner
from sclera_keras.models.layers import MaxPoolWithIndices, MaxUnpool
from sclera_keras.models.losses import DiceLoss, KnownLabelCrossEntropy, PixelCrossEntropy
from sclera_keras.models.metrics import ImageF1, ImagePrecision, ImageRecall
from sclera_keras.models.refinenet import refinenet
from sclera_keras.models.scleranet import descriptor_model, scleranet, with_identity_head
from sclera_keras.models.segnet import segnet
from sclera_keras.models.unet import contrast_unet, light_unet, unet

# The names by which presets and recipes ask for a network.
ARCHITECTURES: dict[str, Callable[..., keras.Model]] = {
    "segnet": segnet,
    "unet": unet,
    "light_unet": light_unet,
    "contrast_unet": contrast_unet,
    "refinenet": refinenet,
    "scleranet": scleranet,
    "eye_scanner": eye_scanner,
    "eye_inspector": eye_inspector,
}

__all__ = [
    "DiceLoss",
    "ImageF1",
    "ImagePrecision",
    "ImageRecall",
    "KnownLabelCrossEntropy",
    "MaxPoolWithIndices",
    "MaxUnpool",
    "PixelCrossEntropy",
    "contrast_unet",
    "descriptor_model",
    "eye_inspector",
    "eye_scanner",
    "light_unet",
    "refinenet",
    "scleranet",
    "segnet",
    "unet",
    "with_identity_head",
]
