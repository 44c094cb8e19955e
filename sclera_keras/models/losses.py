"""Losses for `Model.compile`. They take the truth first, as Keras does, and are saved with a model."""

from typing import Any

import keras
from keras import ops

from sclera_keras.models.layers import Tensor

_serialisable = keras.saving.register_keras_serializable("sclera_keras")


def wanted_class(y_true: Tensor, y_pred: Tensor) -> tuple[Tensor, Tensor]:
    """The true mask of class 1 and its predicted probability, as two float32 (batch, rows, columns)."""
    y_pred = ops.cast(y_pred, "float32")
    probability = y_pred[..., 0 if y_pred.shape[-1] == 1 else 1]
    return ops.cast(ops.equal(_without_channel(y_true), 1), "float32"), probability


def _without_channel(y_true: Tensor) -> Tensor:
    y_true = ops.convert_to_tensor(y_true)
    return y_true[..., 0] if len(y_true.shape) == 4 else y_true


@_serialisable
class PixelCrossEntropy(keras.losses.Loss):
    """The loss of the paper's two SegNets: each image's mean cross-entropy.

    The truth is class numbers (batch, rows, columns), with or without a last axis of 1. The prediction is a softmax
    (batch, rows, columns, classes), or one channel from a sigmoid.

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
    """One minus each image's soft F1 of class 1. It suits thin vessels. Shapes are as for `PixelCrossEntropy`.

    Args:
        smoothing: Pixels added to numerator and denominator, so that finding nothing in an empty image costs nothing.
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
    """Each picture's `DiceLoss`, with squares in the denominator. Both inputs are (batch, rows, columns) in 0-1."""
    overlap = ops.sum(2 * probabilities * truth, (1, 2))
    total = ops.sum(ops.square(probabilities) + ops.square(truth), (1, 2))
    return 1 - (overlap + smoothing) / (total + smoothing)


def known_label_cross_entropy(probabilities: Tensor, labels: Tensor) -> Tensor:
    """Each example's cross-entropy of a softmax (batch, classes). A label of -1 is unknown, and costs 0."""
    losses = ops.sparse_categorical_crossentropy(ops.maximum(labels, 0), probabilities)
    return losses * ops.cast(labels >= 0, losses.dtype)
