"""Loss functions, on keras.ops alone. Each returns float32 (batch,), whose mean is the batch's loss."""

from keras import ops

from sclera_keras.models.layers import Tensor
from sclera_keras.models.losses import known_label_cross_entropy

_LOG_FLOOR = 1e-6  # keeps the logarithm of a probability of 0 finite


def pixel_cross_entropy(probabilities: Tensor, classes: Tensor) -> Tensor:
    """Softmax outputs (batch, rows, columns, classes) against class numbers, averaged over each example's pixels."""
    by_pixel = ops.sparse_categorical_crossentropy(ops.cast(classes, "int32"), probabilities)
    return ops.mean(by_pixel, (1, 2))


def partial_label_cross_entropy(probabilities: Tensor, allowed: Tensor) -> Tensor:
    """-log of the summed probability of a pixel's `allowed` classes, which are marked 1. The two have one shape."""
    likelihood = ops.sum(probabilities * allowed, -1)
    return -ops.mean(ops.log(likelihood + _LOG_FLOOR), (1, 2))


def masked_binary_cross_entropy(probabilities: Tensor, truth: Tensor, mask: Tensor) -> Tensor:
    """Cross-entropy inside a mask, each (batch, rows, columns, 1). Every unmasked pixel of the batch counts equally."""
    sums = ops.sum(ops.binary_crossentropy(truth, probabilities) * mask, (1, 2, 3))
    batch_size = ops.cast(ops.shape(sums)[0], sums.dtype)
    return sums * batch_size / (ops.sum(mask) + 1)


def info_nce(first: Tensor, second: Tensor, temperature: float) -> Tensor:
    """InfoNCE on descriptors (pairs, length): each must pick its partner by cosine. It averages the two directions."""
    logits = ops.normalize(first) @ ops.transpose(ops.normalize(second)) / temperature
    partners = ops.arange(ops.shape(first)[0])
    forward = ops.sparse_categorical_crossentropy(partners, logits, from_logits=True)
    backward = ops.sparse_categorical_crossentropy(partners, ops.transpose(logits), from_logits=True)
    return (forward + backward) / 2


def identity_and_gaze_loss(outputs: dict[str, Tensor], targets: dict[str, Tensor], gaze_weight: float) -> Tensor:
    """ScleraNET's loss (Rot et al., eq. 13.4), with `gaze_weight` as λ. A gaze of -1 is unknown, and is left out."""
    identity = ops.sparse_categorical_crossentropy(ops.maximum(targets["identity"], 0), outputs["identity"])
    return identity + gaze_weight * known_label_cross_entropy(outputs["gaze"], targets["gaze"])
