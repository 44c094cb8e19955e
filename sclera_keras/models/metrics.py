"""Precision, recall and F1 for `Model.compile`, as Rot et al. report them: for each image, and then the mean."""

from typing import Any

import keras
from keras import ops

from sclera_keras.models.layers import Tensor
from sclera_keras.models.losses import wanted_class

_serialisable = keras.saving.register_keras_serializable("sclera_keras")


class _ImageMetric(keras.metrics.Mean):
    """Two empty masks score 1, and one empty mask 0, as in `metrics.mask_figures`."""

    _NAME: str
    _SHARE_OF_PREDICTED: float  # in the denominator. The true pixels have the rest.

    def __init__(self, threshold: float = 0.5, name: str | None = None, dtype: str | None = None) -> None:
        super().__init__(name=name or self._NAME, dtype=dtype)
        self.threshold = threshold
        self._direction = "up"  # for callbacks

    def update_state(self, y_true: Tensor, y_pred: Tensor, sample_weight: Tensor | None = None) -> None:
        truth, probability = wanted_class(y_true, y_pred)
        predicted = ops.cast(probability > self.threshold, "float32")
        hits, found, true = (ops.sum(pixels, (1, 2)) for pixels in (predicted * truth, predicted, truth))
        total = self._SHARE_OF_PREDICTED * found + (1 - self._SHARE_OF_PREDICTED) * true
        super().update_state(ops.where(found + true == 0, 1.0, ops.divide_no_nan(hits, total)), sample_weight)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "threshold": self.threshold}


@_serialisable
class ImagePrecision(_ImageMetric):
    """Eq. 13.6, logged as `precision`. It takes what `ImageF1` does."""

    _NAME = "precision"
    _SHARE_OF_PREDICTED = 1.0


@_serialisable
class ImageRecall(_ImageMetric):
    """Eq. 13.7, logged as `recall`. It takes what `ImageF1` does."""

    _NAME = "recall"
    _SHARE_OF_PREDICTED = 0.0


@_serialisable
class ImageF1(_ImageMetric):
    """Eq. 13.8, logged as `f1`: of class 1, from a sigmoid or a softmax, against class numbers.

    Args:
        threshold: Δ: a pixel whose probability is above it is predicted.
        name: In the logs.
        dtype: Of the result.
    """

    _NAME = "f1"
    _SHARE_OF_PREDICTED = 0.5
