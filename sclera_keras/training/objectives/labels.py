"""The papers' objective: plain cross-entropy against a user's labels."""

from collections.abc import Iterator
from dataclasses import dataclass

import keras

from sclera_keras import models
from sclera_keras.eye import GAZES
from sclera_keras.models.layers import Tensor
from sclera_keras.training.losses import identity_and_gaze_loss, pixel_cross_entropy
from sclera_keras.training.objectives.base import Objective


@dataclass(frozen=True)
class LabelObjective(Objective[tuple, Tensor]):
    """Give each pixel's class or, for ScleraNET, the eye and its gaze (eq. 13.4). An example is (input, targets).

    Attributes:
        identities: If above 0, a descriptor network gets softmax heads for this many eyes and for the gaze.
        gaze_weight: λ of eq. 13.4.
        weight_decay: As Caffe's: an L2 term in the gradient, not Keras' decoupled decay.
        freezes_batch_norm: For fine-tuning, where small batches would spoil statistics learned from many pictures.
    """

    identities: int = 0
    gaze_weight: float = 1.0
    weight_decay: float = 0.0
    freezes_batch_norm: bool = False

    def model_for(self, network: keras.Model) -> keras.Model:
        model = _with_heads(network, self.identities) if self.identities else network
        for layer in _layers_within(model):
            if self.weight_decay and hasattr(layer, "kernel"):
                layer.kernel.regularizer = keras.regularizers.L2(self.weight_decay / 2)
            if self.freezes_batch_norm and isinstance(layer, keras.layers.BatchNormalization):
                layer.trainable = False
        return model

    def augment(self, examples: tuple, seed: Tensor) -> tuple[Tensor, Tensor]:
        """The examples were augmented as they were read."""
        return examples

    def losses(self, outputs: Tensor, targets: Tensor) -> Tensor:
        if isinstance(outputs, dict):
            return identity_and_gaze_loss(outputs, targets, self.gaze_weight)
        return pixel_cross_entropy(outputs, targets)


def _with_heads(network: keras.Model, identities: int) -> keras.Model:
    """A ScleraNET lacks only the identity head. A user's model may lack the gaze's too."""
    if {"descriptor", "gaze"} <= {layer.name for layer in network.layers}:
        return models.with_identity_head(network, identities)
    outputs = network.output

    def softmax(classes: int) -> keras.KerasTensor:
        return keras.layers.Dense(classes, activation="softmax", dtype="float32")(outputs["descriptor"])

    gaze = outputs["gaze"] if "gaze" in outputs else softmax(len(GAZES))
    return keras.Model(network.input, {"identity": softmax(identities), "gaze": gaze})


def _layers_within(model: keras.Model) -> Iterator[keras.Layer]:
    for layer in model.layers:
        yield from _layers_within(layer) if hasattr(layer, "layers") else [layer]
