"""Measuring which way up an eye is, in graph ops, for a served model that has no finder in front of it."""

import math

import tensorflow as tf

from sclera_keras.io.files import read_arrays
from sclera_keras.io.weights import WEIGHTS
from sclera_keras.models.folding import fold_batch_norm
from sclera_keras.pipeline.finder.outputs import CROP_IRIS, CROP_SIDE, INSPECTION_OUTPUTS
from sclera_keras.pipeline.graph.eye_graph import IMAGE
from sclera_keras.pipeline.graph.prediction import predict
from sclera_keras.pipeline.graph.sampling import levelled, turn
from sclera_keras.pipeline.graph.window import resample
from sclera_keras.pipeline.settings import MIN_IRIS_RADIUS
from sclera_keras.pipeline.stored_network import Network

_FINENESS = 2  # a crop is turned at this many times its size, so that it stays sharp
_FINE_SIDE = _FINENESS * CROP_SIDE
_SURROUNDINGS = math.ceil(math.sqrt(2) * _FINE_SIDE)  # holds that crop at any tilt
_CORRECTIONS = 4  # the frame's edges pull each look towards upright, so one may mend only half of the error


class TiltMeter:
    """The finder's inspector, pointed at an iris that the sclera network has found."""

    def __init__(self) -> None:
        network = Network("eye_inspector", arrays=read_arrays(WEIGHTS / "finder" / "inspector.npz"))
        self._inspector = fold_batch_norm(network.build())
        self.weights = [weight.value for weight in self._inspector.weights]

    @tf.function(input_signature=[IMAGE, tf.TensorSpec([3], tf.float32, "iris")], autograph=False)
    def measure(self, image: tf.Tensor, iris: tf.Tensor) -> tf.Tensor:
        """In degrees clockwise from upright, from −180 to 180."""
        zoom = _FINENESS * CROP_IRIS / (2 * tf.maximum(iris[2], MIN_IRIS_RADIUS))
        shift = _SURROUNDINGS / 2 - zoom * tf.stack([iris[1], iris[0]])
        surroundings = resample(image, tf.fill([2], _SURROUNDINGS), tf.fill([2], zoom), shift)
        surroundings = tf.ensure_shape(surroundings, [_SURROUNDINGS, _SURROUNDINGS, 3])

        def corrected(tilt: tf.Tensor, _: tf.Tensor) -> tf.Tensor:
            return tilt + _degrees_of(self._look(surroundings, tilt, "axis")) / 2

        rough = _degrees_of(self._look(surroundings, tf.constant(0.0), "tilt"))
        return _degrees_of(turn(tf.foldl(corrected, tf.range(_CORRECTIONS), rough)))

    def _look(self, surroundings: tf.Tensor, tilt: tf.Tensor, output: str) -> tf.Tensor:
        """One of the inspector's directions, from a crop and its mirror image."""
        fine = levelled(surroundings, tilt, (_FINE_SIDE, _FINE_SIDE))
        crops = tf.nn.avg_pool2d(tf.stack([fine, fine[:, ::-1]]), _FINENESS, _FINENESS, "VALID")
        outputs = predict(self._inspector, crops)
        cos, sin = (outputs[:, INSPECTION_OUTPUTS.index(f"{output}_{part}")] for part in ("cos", "sin"))
        return tf.complex(cos[0] + cos[1], sin[0] - sin[1])


def _degrees_of(direction: tf.Tensor) -> tf.Tensor:
    return tf.math.angle(direction) * (180 / math.pi)
