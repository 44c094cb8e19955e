"""A user's Keras model as one stage of a preset."""

import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

from sclera_keras.io.files import replacing
from sclera_keras.pipeline.keras_methods import (
    SCALINGS,
    input_shapes,
    load_model,
    rescaled,
)
from sclera_keras.pipeline.settings import SIZE_SETTING, Settings
from sclera_keras.pipeline.stored_network import Network

if TYPE_CHECKING:
    import keras


GIVEN_SCALING = {"sclera": "0-255", "vessels": "0-255", "scleranet": "0-1"}  # as the cascade has each input
INPUT_CHANNELS = {"sclera": 3, "vessels": 3, "scleranet": 1}


@dataclass(frozen=True)
class OwnModel(Network):
    """A user's model. Its weights are listed for the fingerprint, and a preset's folder holds it as a `.keras` file.

    Attributes:
        model: The model wrapped for its stage: it takes the cascade's scaling, and gives two classes or a descriptor.
        original: The model as it was given. The two share their weights.
    """

    foreign: ClassVar[bool] = True
    model: "keras.Model" = field(default=None, repr=False)
    original: "keras.Model" = field(default=None, repr=False)

    @classmethod
    def of(cls, stage: str, model: "keras.Model", shape: tuple[int, ...], scaling: str | None = None) -> Self:
        """Wrap a model for a stage's inputs of this shape and scaling. Unfit outputs raise `ValueError`."""
        import keras

        arguments: dict[str, Any] = {"layers": [type(layer).__name__ for layer in model.layers]}
        inputs = scaled = keras.Input(shape)
        if scaling not in (None, GIVEN_SCALING[stage]):
            arguments["scaling"] = scaling
            scaled = rescaled(inputs * SCALINGS[GIVEN_SCALING[stage]][1], str(scaling))
        outputs = _heads(model, scaled) if stage == "scleranet" else _two_classes(model, scaled)
        arrays = {str(index): array for index, array in enumerate(model.get_weights())}
        return cls("keras", arguments, arrays, keras.Model(inputs, outputs), model)

    def build(self, **overrides: Any) -> "keras.Model":
        return self.model

    def copied(self, stage: str) -> Self:
        """Copy it for training. The copy's weights are made under the current distribution strategy."""
        with tempfile.TemporaryDirectory() as folder:
            self.save(Path(folder, "model.keras"))
            return self.holding(stage, load_model(Path(folder, "model.keras")))

    def holding(self, stage: str, model: "keras.Model") -> Self:
        """Wrap another model in the same way as this one."""
        return self.of(stage, model, self.model.input_shape[1:], self.arguments.get("scaling"))

    def save(self, file: Path) -> None:
        with replacing(file) as draft:
            self.original.save(draft)


def stored_model(file: Path, stage: str, settings: Settings, arguments: Mapping[str, Any]) -> OwnModel:
    """Open the `.keras` file of one stage in a preset's folder."""
    shape = (*getattr(settings, SIZE_SETTING[stage]), INPUT_CHANNELS[stage])
    return OwnModel.of(stage, load_model(file), shape, arguments.get("scaling"))


def _heads(model: "keras.Model", maps: "keras.KerasTensor") -> dict[str, "keras.KerasTensor"]:
    """A ScleraNET's descriptor and gaze, or whatever one vector another model gives."""
    import keras

    named = {layer.name: layer for layer in model.layers if layer.name in ("descriptor", "gaze")}
    if "descriptor" in named and input_shapes(model):
        return keras.Model(model.inputs[0], {name: layer.output for name, layer in named.items()})(maps)
    vector, *others = keras.tree.flatten(model(maps))
    if others:
        raise ValueError("a descriptor model gives one output, or has a layer named 'descriptor'")
    return {"descriptor": keras.layers.Flatten(dtype="float32")(vector)}


def _two_classes(model: "keras.Model", images: "keras.KerasTensor") -> "keras.KerasTensor":
    """The probabilities of the background and of the stage's class, from a sigmoid or any softmax."""
    import keras

    found, *others = keras.tree.flatten(model(images))
    if others or found.shape[1:3] != images.shape[1:3] or len(found.shape) != 4:
        raise ValueError(f"expected one output of (batch, rows, columns, classes) at the input's size: {found.shape}")
    wanted = found if found.shape[3] == 1 else found[..., 1:2]
    return keras.ops.cast(keras.ops.concatenate([1 - wanted, wanted], -1), "float32")
