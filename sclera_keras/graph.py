"""The whole neural path, from pixels to the fields of an `Eye`, as one TensorFlow module."""

from functools import partial

import tensorflow as tf

from sclera_keras.eye import GAZES, WINDOW
from sclera_keras.presets import STAGES, Preset
from sclera_keras.recognition import quality
from sclera_keras.recognition.pattern import vessel_pattern
from sclera_keras.segmentation.cascade import Cascade
from sclera_keras.segmentation.filters import to_levels

IMAGE = tf.TensorSpec([None, None, 3], tf.uint8, "image")


class EyeGraph(tf.Module):
    """`describe` and `segment` each take one RGB uint8 photograph of any size, and are traced once."""

    def __init__(self, preset: Preset) -> None:
        super().__init__()
        self._settings, self._fingerprint = preset.settings, preset.fingerprint
        models = {stage: preset.networks[stage].build() for stage in STAGES}
        # Behind `partial`, the models are hidden from a SavedModel, which then stores each weight once.
        self._networks = {stage: partial(model, training=False) for stage, model in models.items()}
        self.weights = [weight.value for model in models.values() for weight in model.weights]

    def cascade(self, image: tf.Tensor) -> Cascade:
        """The segmentation's steps on one photograph."""
        return Cascade(image, self._settings, self._networks["sclera"], self._networks["vessels"])

    @tf.function(input_signature=[IMAGE], autograph=False)
    def describe(self, image: tf.Tensor) -> dict[str, tf.Tensor]:
        """The fields of a `Description`."""
        return self._described(self.cascade(image))

    @tf.function(input_signature=[IMAGE], autograph=False)
    def segment(self, image: tf.Tensor) -> dict[str, tf.Tensor]:
        """As `describe`, with `sclera` (bool) and `vessels` (uint8) at the photograph's size."""
        found = self.cascade(image)
        return self._described(found) | {"sclera": found.sclera, "vessels": to_levels(found.vessels)}

    def _described(self, found: Cascade) -> dict[str, tf.Tensor]:
        heads = self._networks["scleranet"](found.vessel_map[None])
        measures = quality.measure(found)
        reason = quality.judge(measures, found.size)
        return measures | {
            "descriptor": tf.math.l2_normalize(heads["descriptor"][0]),
            "gaze": tf.gather(GAZES, tf.argmax(heads["gaze"][0])),
            "pattern": tf.ensure_shape(vessel_pattern(found), WINDOW),
            "iris": found.iris,
            "reason": reason,
            "usable": tf.equal(reason, ""),
            "fingerprint": tf.constant(self._fingerprint),
        }
