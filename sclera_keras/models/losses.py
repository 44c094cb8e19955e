"""Losses for `Model.compile`. They take the truth first, as Keras does, and are saved with a model."""

from typing import Any

import keras
from keras import ops

from sclera_keras.models.layers import Tensor

_serialisable = keras.saving.register_keras_serializable("sclera_keras")


def wanted_class(y_true: Tensor, y_pred: Tensor) -> tuple[Tensor, Tensor]:
    """Class 1 of a segmentation: where it is, and its probability.

    Args:
        y_true: Class numbers (batch, rows, columns), with or without a last axis of 1.
        y_pred: (batch, rows, columns, classes) from a softmax, or one channel from a sigmoid.

    Returns:
        Two float32 (batch, rows, columns).
    """
    y_pred = ops.cast(y_pred, "float32")
    probability = y_pred[..., 0 if y_pred.shape[-1] == 1 else 1]
    return ops.cast(ops.equal(_without_channel(y_true), 1), "float32"), probability


def _without_channel(y_true: Tensor) -> Tensor:
    y_true = ops.convert_to_tensor(y_true)
    return y_true[..., 0] if len(y_true.shape) == 4 else y_true


@_serialisable
class PixelCrossEntropy(keras.losses.Loss):
    """The loss of the paper's two SegNets: each image's mean cross-entropy. See `wanted_class` for the shapes.

    Example:
        >>> model.compile("adam", PixelCrossEntropy(), metrics=[ImageF1()])
    """

    def call(self, y_true: Tensor, y_pred: Tensor) -> Tensor:
        if y_pred.shape[-1] == 1:
            return ops.mean(ops.binary_crossentropy(*wanted_class(y_true, y_pred)), (1, 2))
        classes = ops.cast(_without_channel(y_true), "int32")
        return ops.mean(ops.sparse_categorical_crossentropy(classes, y_pred), (1, 2))


@_serialisable
class DiceLoss(keras.losses.Loss):
    """One less each image's soft F1 of class 1. It suits vessels, which are few. See `wanted_class` for the shapes.

    Args:
        smoothing: Pixels added above and below, so that finding nothing in an empty image costs nothing.
        **kwargs: Those of `keras.losses.Loss`.
    """

    def __init__(self, smoothing: float = 30.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.smoothing = smoothing

    def call(self, y_true: Tensor, y_pred: Tensor) -> Tensor:
        truth, probability = wanted_class(y_true, y_pred)
        return dice_loss(probability, truth, self.smoothing)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "smoothing": self.smoothing}


@_serialisable
class KnownLabelCrossEntropy(keras.losses.Loss):
    """Cross-entropy of a softmax (batch, classes) against class numbers (batch,), of which -1 is unknown and costs 0.

    Example:
        Eq. 13.4 of Rot et al., with λ = 1:

        >>> losses = {"identity": KnownLabelCrossEntropy(), "gaze": KnownLabelCrossEntropy()}
        >>> scleranet(identities=60).compile("adam", losses, loss_weights={"identity": 1, "gaze": 1})
    """

    def call(self, y_true: Tensor, y_pred: Tensor) -> Tensor:
        return known_label_cross_entropy(y_pred, ops.cast(ops.reshape(y_true, (-1,)), "int32"))


def dice_loss(probabilities: Tensor, truth: Tensor, smoothing: float = 30.0) -> Tensor:
    """One less a soft F1, with squares in the denominator. It is taken by picture, as the reported F1 is.

    Args:
        probabilities: (batch, rows, columns) in 0-1.
        truth: Of the same shape, in 0-1.
        smoothing: Pixels added above and below, so that finding nothing in an empty picture costs nothing. The
            default is that of the shipped presets.

    Returns:
        Each example's loss, from 0 to 1.
    """
    overlap = ops.sum(2 * probabilities * truth, (1, 2))
    total = ops.sum(ops.square(probabilities) + ops.square(truth), (1, 2))
    return 1 - (overlap + smoothing) / (total + smoothing)


def known_label_cross_entropy(probabilities: Tensor, labels: Tensor) -> Tensor:
    """Cross-entropy of a classifier whose labels may be missing.

    Args:
        probabilities: (batch, classes), from a softmax.
        labels: (batch,) class numbers, and -1 where the class is unknown.

    Returns:
        Each example's loss, which is 0 for an unknown class.
    """
    losses = ops.sparse_categorical_crossentropy(ops.maximum(labels, 0), probabilities)
    return losses * ops.cast(labels >= 0, losses.dtype)
