"""The served model: the pipeline's graph on batches of encoded images, with what else it needs to recognise an eye."""

from collections.abc import Callable
from functools import partial

import tensorflow as tf

from sclera_keras.eye import MAX_UPRIGHT_TILT
from sclera_keras.pipeline.graph.eye_graph import EyeGraph
from sclera_keras.pipeline.graph.repeats import repetition
from sclera_keras.pipeline.graph.tilt import TiltMeter
from sclera_keras.pipeline.graph.vessel_code import code_of, field_of
from sclera_keras.pipeline.judge import MAX_MARKED_SHARE
from sclera_keras.pipeline.presets import Preset
from sclera_keras.pipeline.repeats import MAX_REPETITION
from sclera_keras.serving import templates
from sclera_keras.serving.answers import TURNED
from sclera_keras.serving.decoding import decode
from sclera_keras.serving.scoring import THRESHOLD, place_of, scores_of

Outputs = dict[str, tf.Tensor]

_FILE = tf.TensorSpec([], tf.string)
_IMAGE_BYTES = tf.TensorSpec([None], tf.string, "image_bytes")
_TEMPLATE = tf.TensorSpec([None], tf.string, "template")
_PICTURES = ("pattern", "sclera", "vessels")
_PARALLEL_PHOTOGRAPHS = 4  # of one batch
_PNG_COMPRESSION = 3  # zlib's level, from 0 to 9


def can_compare(preset: Preset) -> bool:
    """Whether its vessel network finds marks. If not, strangers can match on one that is too faint for any judge."""
    return preset.settings.tracing == "unmasked" and preset.networks["vessels"].arguments.get("classes", 2) > 2


class ServedModel:
    """The `signatures` of a `preset` whose stages are all networks, and the `weights` that they use.

    Every output has the batch as its first dimension. Pictures differ in size, so they are sent as PNG.
    """

    def __init__(self, preset: Preset, graph: EyeGraph) -> None:
        self._preset = preset
        self._graph = graph
        self._decode = tf.function(decode, input_signature=[_FILE], autograph=False)
        self._tilt_meter = TiltMeter()
        self.weights = [*graph.weights, *self._tilt_meter.weights]
        if preset.is_judged:
            self._judge = EyeGraph(Preset.load())
            self.weights += self._judge.weights
        self.signatures = {"serving_default": self.serving_default, "describe": self.describe}
        if can_compare(preset):
            self.signatures["compare"] = self.compare

    @tf.function(input_signature=[_IMAGE_BYTES], autograph=False)
    def serving_default(self, image_bytes: tf.Tensor) -> Outputs:
        """As `describe`, with `sclera_png_bytes` and `vessels_png_bytes`."""
        return _for_each(partial(self._describe, self._graph.segment), image_bytes)

    @tf.function(input_signature=[_IMAGE_BYTES], autograph=False)
    def describe(self, image_bytes: tf.Tensor) -> Outputs:
        """The outputs of `EyeGraph.describe`, with `pattern` as `pattern_png_bytes`, the `tilt` and any `template`."""
        return _for_each(partial(self._describe, self._graph.describe), image_bytes)

    @tf.function(input_signature=[_TEMPLATE, _IMAGE_BYTES], autograph=False)
    def compare(self, template: tf.Tensor, image_bytes: tf.Tensor) -> Outputs:
        """Score each file against the template beside it. A file that the batch repeats is read once.

        A refused pair scores 0, since JSON has no NaN.
        """
        readable = (self._preset.fingerprint, *self._preset.matches)
        codes, places, template_reason = templates.from_text(template, readable)
        are_paired = tf.debugging.assert_equal(tf.size(template), tf.size(image_bytes), "give a template for each file")
        with tf.control_dependencies([are_paired]):
            files, file_numbers = tf.unique(image_bytes)
        by_file = _for_each(partial(self._score, codes, places), files)
        score = tf.gather_nd(by_file["scores"], tf.stack([file_numbers, tf.range(tf.size(template))], axis=1))
        reason = tf.where(template_reason == "", tf.gather(by_file["reason"], file_numbers), template_reason)
        return {"score": score, "match": score >= THRESHOLD, "usable": reason == "", "reason": reason}

    def _describe(self, read: Callable[[tf.Tensor], Outputs], file: tf.Tensor) -> Outputs:
        eye, size = self._read(read, file)

        def template() -> tf.Tensor:
            field = field_of(eye["pattern"], eye["tilt"])
            return templates.to_text(code_of(field), place_of(field, eye["iris"], size), self._preset.fingerprint)

        if can_compare(self._preset):
            eye["template"] = tf.cond(eye["usable"], template, lambda: tf.constant(""))
        # The REST API sends an output as base64 only if its name ends in _bytes.
        pictures = {f"{name}_png_bytes": _encode_png(eye[name]) for name in _PICTURES if name in eye}
        return {name: value for name, value in eye.items() if name not in _PICTURES} | pictures

    def _score(self, codes: tf.Tensor, places: tf.Tensor, file: tf.Tensor) -> Outputs:
        eye, size = self._read(self._graph.read, file)

        def scored() -> tf.Tensor:
            field = field_of(eye["pattern"], eye["tilt"])
            return scores_of(field, place_of(field, eye["iris"], size), eye["marked_share"], codes, places)

        scores = tf.cond(eye["usable"], scored, lambda: tf.zeros(tf.shape(codes)[:1]))
        return {"scores": scores, "reason": eye["reason"]}

    def _read(self, read: Callable[[tf.Tensor], Outputs], file: tf.Tensor) -> tuple[Outputs, tf.Tensor]:
        """What the graph reads, with every reason to refuse it; and the picture's size."""
        image, is_readable = self._decode(file)
        eye = read(image)
        reason = tf.where(is_readable, eye["reason"], "unreadable")
        if self._preset.is_judged:
            reason = tf.cond(reason == "", lambda: self._reason_to_refuse(image), lambda: reason)
        else:
            reason = _unless_repeating(reason, eye["pattern"])
        tilt = self._tilt_meter.measure(image, eye["iris"])
        reason = tf.where((reason == "") & (tf.abs(tilt) > MAX_UPRIGHT_TILT), TURNED, reason)
        return eye | {"tilt": tilt, "reason": reason, "usable": reason == ""}, tf.shape(image)[:2]

    def _reason_to_refuse(self, image: tf.Tensor) -> tf.Tensor:
        """As `judge.reason_to_refuse`."""
        judged = self._judge.read(image)
        reason = tf.where(judged["marked_share"] > MAX_MARKED_SHARE, "overlaid", judged["reason"])
        return _unless_repeating(reason, judged["pattern"])


def _unless_repeating(reason: tf.Tensor, pattern: tf.Tensor) -> tf.Tensor:
    """The `reason`; or where there is none, that of `judge.reason_in_pattern`."""
    return tf.where((reason == "") & (repetition(pattern) > MAX_REPETITION), "overlaid", reason)


def _for_each(read: Callable[[tf.Tensor], Outputs], files: tf.Tensor) -> Outputs:
    read_one = tf.function(lambda file: read(file), input_signature=[_FILE], autograph=False)
    specs = tf.nest.map_structure(tf.TensorSpec.from_tensor, read_one.get_concrete_function().structured_outputs)
    return tf.map_fn(read_one, files, fn_output_signature=specs, parallel_iterations=_PARALLEL_PHOTOGRAPHS)


def _encode_png(plane: tf.Tensor) -> tf.Tensor:
    levels = 255 * tf.cast(plane, tf.uint8) if plane.dtype == tf.bool else plane
    png = tf.io.encode_png(levels[..., None], compression=_PNG_COMPRESSION)
    return tf.ensure_shape(png, [])
