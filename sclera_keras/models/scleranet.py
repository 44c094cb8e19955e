"""ScleraNET (Rot et al., Table 13.2): a vessel map to a descriptor, learnt by classifying identity and gaze."""

from typing import NamedTuple

import keras
from keras import layers

from sclera_keras.eye import GAZES
from sclera_keras.models.blocks import BATCH_NORM_MOMENTUM, scaled
from sclera_keras.models.layers import EvenStrength, Shape

DESCRIPTOR_SIZE = 512  # eq. 13.5


class _Block(NamedTuple):
    """Convolutions of one kind, which a 2x2 max-pooling ends."""

    convolutions: int
    filters: int
    kernel_size: int
    stride: int


_TABLE_13_2 = (
    _Block(convolutions=1, filters=128, kernel_size=7, stride=2),
    _Block(convolutions=2, filters=128, kernel_size=3, stride=1),
    _Block(convolutions=2, filters=256, kernel_size=3, stride=1),
    _Block(convolutions=2, filters=512, kernel_size=3, stride=1),
)


def scleranet(
    identities: int | None = 60,
    input_shape: Shape = (400, 400, 1),
    width: float = 1.0,
    batch_norm: bool = False,
    even_strength: bool = False,
    keeps_place: bool = False,
) -> keras.Model:
    """Build ScleraNET, with random weights.

    Args:
        identities: How many eyes it learns to tell apart; the paper has 60. None leaves out the identity head, which
            is the form that presets store.
        input_shape: (rows, columns, 1).
        width: Multiplies every convolution's filters. The descriptor keeps its size.
        batch_norm: Normalise after each convolution. That is not in the paper; it speeds up training from scratch.
        even_strength: Begin with `EvenStrength`, which is not in the paper either.
        keeps_place: Give the descriptor the second block's maps, reduced to a coarse grid, before the paper's global
            means. It needs maps that are aligned on the iris, and a fixed `input_shape`. Nor is this in the paper.

    Returns:
        A model from vessel probabilities in 0-1 (batch, rows, columns, 1) to a dictionary of float32 outputs. They are
        the softmax heads of eq. 13.4: "identity" (batch, identities), and "gaze" (batch, 4) in the order of `GAZES`.
        With `identities=None`, "descriptor" (batch, 512) replaces "identity".

    Raises:
        ValueError: `identities` is under 2, or `width` is not above 0.

    Example:
        >>> model = scleranet(identities=60)
        >>> model.output["identity"].shape
        (None, 60)
        >>> descriptor_model(model).output.shape
        (None, 512)
    """
    vessels = keras.Input(input_shape, name="vessels")
    x = EvenStrength(dtype="float32", name="even_strength")(vessels) if even_strength else vessels
    pooled = []
    for number, block in enumerate(_TABLE_13_2, start=1):
        filters = scaled(block.filters, width)
        for layer in range(1, block.convolutions + 1):
            name = f"conv{number}_{layer}"
            x = layers.Conv2D(filters, block.kernel_size, strides=block.stride, padding="same", name=name)(x)
            if batch_norm:
                x = layers.BatchNormalization(momentum=BATCH_NORM_MOMENTUM, name=f"{name}_bn")(x)
            x = layers.ReLU()(x)
        x = layers.MaxPooling2D()(x)
        pooled.append(x)
    x = layers.GlobalAveragePooling2D(dtype="float32")(x)
    if keeps_place:
        grid = layers.AveragePooling2D(2, dtype="float32")(pooled[1])
        x = layers.Concatenate(dtype="float32")([layers.Flatten(dtype="float32")(grid), x])
    descriptor = layers.Dense(DESCRIPTOR_SIZE, dtype="float32", name="descriptor")(x)
    gaze = layers.Dense(len(GAZES), activation="softmax", dtype="float32", name="gaze")(descriptor)
    model = keras.Model(vessels, {"descriptor": descriptor, "gaze": gaze}, name="scleranet")
    return model if identities is None else with_identity_head(model, identities)


def with_identity_head(model: keras.Model, identities: int) -> keras.Model:
    """Give a ScleraNET a new head for so many `identities`. The result shares its weights, and outputs gaze too."""
    if identities < 2:
        raise ValueError(f"`identities` must be at least 2, got {identities}")
    descriptor = model.get_layer("descriptor").output
    identity = layers.Dense(identities, activation="softmax", dtype="float32", name="identity")(descriptor)
    gaze = model.get_layer("gaze").output
    return keras.Model(model.inputs[0], {"identity": identity, "gaze": gaze}, name="scleranet")


def descriptor_model(model: keras.Model) -> keras.Model:
    """Drop a ScleraNET's heads, as the paper does after training.

    Args:
        model: From `scleranet` or `with_identity_head`.

    Returns:
        A model that shares its weights, and gives the descriptor of eq. 13.5: float32 (batch, 512), not normalised.
    """
    return keras.Model(model.inputs[0], model.get_layer("descriptor").output, name="scleranet_descriptor")
