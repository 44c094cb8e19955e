"""Loss functions, on keras.ops alone. Each returns float32 (batch,), whose mean is the batch's loss."""

from keras import ops

from sclera_keras.models.layers import Tensor
from sclera_keras.models.losses import dice_loss as dice_loss
from sclera_keras.models.losses import known_label_cross_entropy as known_label_cross_entropy

_LOG_FLOOR = 1e-6  # keeps the logarithm of a probability of 0 finite


def pixel_cross_entropy(probabilities: Tensor, classes: Tensor) -> Tensor:
    """Cross-entropy against each pixel's one class.

    Args:
        probabilities: (batch, rows, columns, classes), from a softmax.
        classes: (batch, rows, columns) class numbers.

    Returns:
        Each example's mean over its pixels.
    """
    by_pixel = ops.sparse_categorical_crossentropy(ops.cast(classes, "int32"), probabilities)
    return ops.mean(by_pixel, (1, 2))


def partial_label_cross_entropy(probabilities: Tensor, allowed: Tensor) -> Tensor:
    """Cross-entropy where a pixel is known only to be one of several classes.

    Args:
        probabilities: (batch, rows, columns, classes), from a softmax.
        allowed: Of the same shape: 1 for each class that the pixel may belong to, and else 0.

    Returns:
        Each example's mean over its pixels of -log(the probability of all allowed classes together).
    """
    likelihood = ops.sum(probabilities * allowed, -1)
    return -ops.mean(ops.log(likelihood + _LOG_FLOOR), (1, 2))


def masked_binary_cross_entropy(probabilities: Tensor, truth: Tensor, mask: Tensor) -> Tensor:
    """Binary cross-entropy inside a mask, in which every pixel of the batch counts equally.

    Args:
        probabilities: (batch, rows, columns, 1) in 0-1.
        truth: Of the same shape, in 0-1.
        mask: Of the same shape: each pixel's weight.

    Returns:
        Each example's part of the batch's weighted mean, times the batch size. An empty mask gives 0.
    """
    sums = ops.sum(ops.binary_crossentropy(truth, probabilities) * mask, (1, 2, 3))
    batch_size = ops.cast(ops.shape(sums)[0], sums.dtype)
    return sums * batch_size / (ops.sum(mask) + 1)


def info_nce(first: Tensor, second: Tensor, temperature: float) -> Tensor:
    """InfoNCE: each descriptor must pick its partner from the other side of the batch, by cosine.

    Args:
        first: (pairs, length) descriptors.
        second: Their partners, in the same order.
        temperature: Divides the cosines before the softmax.

    Returns:
        Each pair's cross-entropy, averaged over the two directions.
    """
    logits = ops.normalize(first) @ ops.transpose(ops.normalize(second)) / temperature
    partners = ops.arange(ops.shape(first)[0])
    forward = ops.sparse_categorical_crossentropy(partners, logits, from_logits=True)
    backward = ops.sparse_categorical_crossentropy(partners, ops.transpose(logits), from_logits=True)
    return (forward + backward) / 2


def identity_and_gaze_loss(outputs: dict[str, Tensor], targets: dict[str, Tensor], gaze_weight: float) -> Tensor:
    """ScleraNET's loss (Rot et al., eq. 13.4).

    Args:
        outputs: The softmax heads `identity` and `gaze`.
        targets: (batch,) class numbers under the same keys. A gaze of -1 is unknown, and is left out.
        gaze_weight: The equation's λ.

    Returns:
        Each example's loss.
    """
    identity = ops.sparse_categorical_crossentropy(ops.maximum(targets["identity"], 0), outputs["identity"])
    return identity + gaze_weight * known_label_cross_entropy(outputs["gaze"], targets["gaze"])
