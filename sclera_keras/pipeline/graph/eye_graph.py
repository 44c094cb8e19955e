"""The whole neural path, from pixels to the fields of an `Eye`, as one TensorFlow module."""

from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from typing import Any

import keras
import tensorflow as tf

from sclera_keras.errors import InputError
from sclera_keras.eye import GAZES, WINDOW
from sclera_keras.models.folding import fold_batch_norm
from sclera_keras.pipeline.classical import SCLERA_METHODS, VESSEL_METHODS
from sclera_keras.pipeline.graph import quality, stages
from sclera_keras.pipeline.graph.cascade import Cascade, Classical
from sclera_keras.pipeline.graph.image_ops import to_levels
from sclera_keras.pipeline.graph.prediction import predict
from sclera_keras.pipeline.limits import REASONS
from sclera_keras.pipeline.presets import STAGES, Preset
from sclera_keras.pipeline.stored_network import Network

IMAGE = tf.TensorSpec([None, None, 3], tf.uint8, "image")
_traced_once = tf.function(input_signature=[IMAGE], autograph=False)


def _untrained(inputs: tf.Tensor) -> tf.Tensor:
    """Holds the place of a stage that is about to be trained, while earlier stages make its examples."""
    raise InputError("this preset has a stage with no weights")


class EyeGraph(tf.Module):
    """A preset's stages, joined. Each function takes one RGB uint8 `image` of any size, and is traced once."""

    def __init__(self, preset: Preset) -> None:
        super().__init__()
        if keras.backend.backend() != "tensorflow":
            raise InputError(
                f"this needs KERAS_BACKEND=tensorflow, and Keras is on {keras.backend.backend()}: only a converted "
                "preset, on LiteRT, runs under any back end"
            )
        self._settings = preset.settings
        self._limits = preset.limits
        self._fingerprint = preset.fingerprint
        self.weights: list[tf.Variable] = []
        self.networks = {stage: self._runnable(preset.networks[stage]) for stage in STAGES}

    def _runnable(self, network: Network) -> Callable[..., Any]:
        if network.classical:
            method = (SCLERA_METHODS | VESSEL_METHODS)[network.architecture]
            return Classical(partial(method, **network.arguments))  # type: ignore[arg-type]
        if not (network.arrays or network.foreign):
            return _untrained
        model = network.build() if network.foreign else fold_batch_norm(network.build())
        self.weights += [weight.value for weight in model.weights]
        # Behind `partial`, the model is hidden from a SavedModel, which then stores each weight once.
        return partial(predict, model)

    def cascade(self, image: tf.Tensor) -> Cascade:
        """The segmentation's steps on one photograph."""
        return Cascade(image, self._settings, self.networks["sclera"], self.networks["vessels"])

    @_traced_once
    def describe(self, image: tf.Tensor) -> dict[str, tf.Tensor]:
        """The fields of a `Description`."""
        return self._with_heads(self.read(image))

    @_traced_once
    def segment(self, image: tf.Tensor) -> dict[str, tf.Tensor]:
        """As `describe`, with `sclera` (bool) and `vessels` (uint8) at the photograph's size."""
        return self._with_heads(self.read_with_pictures(image))

    @_traced_once
    def read(self, image: tf.Tensor) -> dict[str, tf.Tensor]:
        """As `describe`, without running ScleraNET. It gives the `vessel_map` that `heads` takes."""
        return self._outputs(self.cascade(image))

    @_traced_once
    def read_with_pictures(self, image: tf.Tensor) -> dict[str, tf.Tensor]:
        """As `read`, with the two pictures of `segment`."""
        found = self.cascade(image)
        return self._outputs(found) | {"sclera": found.sclera, "vessels": to_levels(found.vessels)}

    @tf.function(input_signature=[tf.TensorSpec([None, None, 1], tf.float32, "vessel_map")], autograph=False)
    def heads(self, vessel_map: tf.Tensor) -> dict[str, tf.Tensor]:
        """Run ScleraNET, for the `descriptor` and the `gaze`."""
        outputs = stages.heads(self.networks["scleranet"], tf.ensure_shape(vessel_map, [*self._settings.map_size, 1]))
        return outputs | {"gaze": tf.gather(GAZES, outputs["gaze"]) if "gaze" in outputs else tf.constant("")}

    @_traced_once
    def sclera_probability(self, image: tf.Tensor) -> tf.Tensor:
        """float32 (rows, columns) in 0-1."""
        return self.cascade(image).sclera_probability

    @_traced_once
    def vessel_probability(self, image: tf.Tensor) -> tf.Tensor:
        """float32 (rows, columns) in 0-1."""
        return self.cascade(image).vessels

    def _with_heads(self, outputs: dict[str, tf.Tensor]) -> dict[str, tf.Tensor]:
        heads = self.heads(outputs.pop("vessel_map"))
        return outputs | heads

    def _outputs(self, found: Cascade) -> dict[str, tf.Tensor]:
        sclera = found.box.cut(found.window_sclera)
        outputs = stages.pattern_and_quality(
            image=found.box.cut(found.window_image),
            sclera=sclera,
            vessels=found.box.cut(found.window_vessels),
            marks=found.marks,
            iris=found.iris,
            level=tf.reduce_mean(found.reduced),
            certainty=found.certainty,
            size=found.size,
            limits=asdict(self._limits),
        )
        reason = tf.gather(REASONS, outputs.pop("fault"))
        marks = 0.0 if found.marks is None else found.marks
        return outputs | {
            "marked_share": quality.mean_over(tf.cast(sclera, tf.float32), marks),
            "vessel_map": found.vessel_map,
            "pattern": tf.ensure_shape(found.box.paste(outputs["pattern"]), WINDOW),
            "iris": found.iris,
            "reason": reason,
            "usable": tf.equal(reason, ""),
            "fingerprint": tf.constant(self._fingerprint),
        }
