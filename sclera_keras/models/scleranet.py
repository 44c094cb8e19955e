"""ScleraNET (Rot et al., Table 13.2)."""

import keras
from keras import layers

from sclera_keras.eye import GAZES
from sclera_keras.models.blocks import scaled
from sclera_keras.models.layers import Shape

DESCRIPTOR_SIZE = 512
# Filters, kernel and stride of each convolution, by block. A 2x2 max-pooling ends each block.
_TABLE_13_2 = ([(128, 7, 2)], [(128, 3, 1)] * 2, [(256, 3, 1)] * 2, [(512, 3, 1)] * 2)


def scleranet(
    identities: int | None = 60, input_shape: Shape = (400, 400, 1), width: float = 1.0, batch_norm: bool = False
) -> keras.Model:
    """A vessel probability map in 0-1 to the softmax heads `{"identity": ..., "gaze": ...}` of eq. 13.4.

    With `identities=None` there is no one to classify, and the outputs are `{"descriptor": ..., "gaze": ...}`: the
    form that presets store. `batch_norm` is not in the paper; it speeds up training from scratch.
    """
    x = vessels = keras.Input(input_shape, name="vessels")
    for block, convolutions in enumerate(_TABLE_13_2, start=1):
        for layer, (filters, size, stride) in enumerate(convolutions, start=1):
            x = layers.Conv2D(scaled(filters, width), size, stride, "same", name=f"conv{block}_{layer}")(x)
            if batch_norm:
                x = layers.BatchNormalization(momentum=0.9, name=f"conv{block}_{layer}_bn")(x)
            x = layers.ReLU()(x)
        x = layers.MaxPooling2D()(x)
    x = layers.GlobalAveragePooling2D(dtype="float32")(x)
    descriptor = layers.Dense(DESCRIPTOR_SIZE, dtype="float32", name="descriptor")(x)
    gaze = layers.Dense(len(GAZES), "softmax", dtype="float32", name="gaze")(descriptor)
    model = keras.Model(vessels, {"descriptor": descriptor, "gaze": gaze}, name="scleranet")
    return model if identities is None else with_identity_head(model, identities)


def with_identity_head(model: keras.Model, identities: int) -> keras.Model:
    """A ScleraNET ready to train on `identities` eyes: a new identity head on the layers of `model`."""
    if identities < 2:
        raise ValueError(f"`identities` must be at least 2, got {identities}")
    identity = layers.Dense(identities, "softmax", dtype="float32", name="identity")
    heads = {"identity": identity(model.get_layer("descriptor").output), "gaze": model.get_layer("gaze").output}
    return keras.Model(model.inputs[0], heads, name="scleranet")


def descriptor_model(model: keras.Model) -> keras.Model:
    """A ScleraNET without its heads: a vessel map to the 512 values of eq. 13.5. It shares `model`'s weights."""
    return keras.Model(model.inputs[0], model.get_layer("descriptor").output, name="scleranet_descriptor")
