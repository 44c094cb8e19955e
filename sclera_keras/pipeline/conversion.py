"""Making LiteRT files of TensorFlow functions, and of a preset's stages."""

import contextlib
import io
from collections.abc import Callable, Mapping
from dataclasses import fields
from functools import reduce
from typing import TypeAlias

import numpy as np
import tensorflow as tf
from tensorflow.lite.python import schema_py_generated as schema
from tensorflow.lite.tools import flatbuffer_utils
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

from sclera_keras.eye import WINDOW
from sclera_keras.models.folding import fold_batch_norm, logits_by_plain_convolutions
from sclera_keras.pipeline import stages
from sclera_keras.pipeline.limits import Limits
from sclera_keras.pipeline.presets import Preset
from sclera_keras.segmentation.iris import certainty_of, fit_iris

Function: TypeAlias = tf.types.experimental.ConcreteFunction


def to_litert(signatures: Mapping[str, Function]) -> bytes:
    """Convert functions, with built-in ops alone.

    Args:
        signatures: By name. Each takes named tensors of fixed shapes, and gives a dictionary of tensors.

    Returns:
        The file's bytes. Its signatures have the same names, and so have their inputs and outputs.
    """
    module = tf.Module()
    module.functions = [_frozen(name, function) for name, function in signatures.items()]
    converter = tf.lite.TFLiteConverter.from_concrete_functions(module.functions, module)
    converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS]
    with contextlib.redirect_stdout(io.StringIO()):
        return converter.convert()


def convert_stages(preset: Preset, int8: bool = False) -> bytes:
    """Convert all that `lite.cascade` runs.

    Args:
        preset: One whose `is_convertible`.
        int8: Run the vessel network's convolutions in int8.

    Returns:
        A LiteRT file with the signatures `sclera`, `iris`, `vessels`, `reading` and `scleranet`.
    """
    settings = preset.settings
    models = {stage: fold_batch_norm(network.build()) for stage, network in preset.networks.items()}
    vessel_logits = logits_by_plain_convolutions(models["vessels"])

    def vessel_classes(image: tf.Tensor) -> dict[str, tf.Tensor]:
        logits = tf.unstack(tf.transpose(vessel_logits(image[None])[0], [2, 0, 1]))
        highest = reduce(tf.maximum, logits)
        powers = [tf.exp(plane - highest) for plane in logits]
        total = sum(powers[1:], powers[0])
        return {name: power / total for name, power in zip(("vessels", "marks"), powers[1:], strict=False)}

    def iris(regions: tf.Tensor, size: tf.Tensor) -> dict[str, tf.Tensor]:
        circle = fit_iris(regions, size)
        return {"iris": circle, "certainty": certainty_of(regions, size, circle, settings.sclera_threshold)}

    def reading(sclera: tf.Tensor, limits: tf.Tensor, **others: tf.Tensor) -> dict[str, tf.Tensor]:
        named_limits = dict(zip((limit.name for limit in fields(Limits)), tf.unstack(limits), strict=True))
        return stages.reading(sclera=sclera > 0, limits=named_limits, **{"marks": None, **others})

    sclera = _traced(lambda image: {"regions": models["sclera"](image[None])[0]}, image=(*settings.sclera_size, 3))
    vessels = _traced(vessel_classes, image=(*(WINDOW if settings.tracing == "window" else settings.patch_size), 3))
    is_unmasked = settings.tracing == "unmasked"
    part = settings.patch_size if is_unmasked else WINDOW
    has_marks = is_unmasked and "marks" in vessels.structured_outputs
    planes = dict.fromkeys(["sclera", "vessels", "marks"] if has_marks else ["sclera", "vessels"], part)
    scalars = {"iris": (3,), "level": (), "certainty": (), "size": (2,), "limits": (len(fields(Limits)),)}
    content = to_litert(
        {
            "sclera": sclera,
            "iris": _traced(iris, regions=sclera.structured_outputs["regions"].shape, size=(2,)),
            "vessels": vessels,
            "reading": _traced(reading, image=(*part, 3), **planes, **scalars),
            "scleranet": _traced(
                lambda vessels: stages.heads(models["scleranet"], vessels[..., None]), vessels=settings.map_size
            ),
        }
    )
    return with_int8_convolutions(content, "vessels") if int8 else content


def with_int8_convolutions(content: bytes, signature: str) -> bytes:
    """Quantise the kernels of one signature's convolutions, each filter by a scale of its own.

    LiteRT then quantises what each reads as it runs, so no pictures are needed to calibrate it. The converter can do
    the same, but only to every signature, and the blurs of `stages.reading` must stay exact.

    Args:
        content: From `to_litert`.
        signature: Its name.

    Returns:
        Another file's bytes.
    """
    model = flatbuffer_utils.read_model_from_bytearray(bytearray(content))
    (graph,) = (
        model.subgraphs[each.subgraphIndex] for each in model.signatureDefs if each.signatureKey == signature.encode()
    )
    for operator in graph.operators:
        if model.operatorCodes[operator.opcodeIndex].builtinCode == schema.BuiltinOperator.CONV_2D:
            tensor = graph.tensors[operator.inputs[1]]
            buffer = model.buffers[tensor.buffer]
            filters = np.frombuffer(buffer.data, "<f4").reshape(tensor.shape[0], -1)
            scales = np.maximum(np.abs(filters).max(1), 1e-12) / 127
            buffer.data = np.round(filters / scales[:, None]).astype(np.int8).view(np.uint8).ravel()
            tensor.type = schema.TensorType.INT8
            tensor.quantization = schema.QuantizationParametersT()
            tensor.quantization.scale = scales
            tensor.quantization.zeroPoint = np.zeros(len(scales), np.int64)
    return bytes(flatbuffer_utils.convert_object_to_bytearray(model))


def _traced(function: Callable[..., dict[str, tf.Tensor]], **shapes: tuple[int, ...]) -> Function:
    """For float32 inputs of these `shapes`, by name."""
    specs = [tf.TensorSpec(shape, tf.float32, name) for name, shape in shapes.items()]
    by_position = tf.function(lambda *inputs: function(**dict(zip(shapes, inputs, strict=True))), autograph=False)
    return by_position.get_concrete_function(*specs)


def _frozen(name: str, function: Function) -> Function:
    """The converter would leave the weights as variables."""
    input_specs, _ = function.structured_input_signature
    output_names = sorted(function.structured_outputs)
    frozen = convert_variables_to_constants_v2(function, lower_control_flow=False)

    def run(*inputs: tf.Tensor) -> dict[str, tf.Tensor]:
        # Freezing turns the outputs into a list, in the order of their names.
        return dict(zip(output_names, frozen(*inputs), strict=True))

    run.__name__ = name  # which the converter names the signature by
    return tf.function(run, input_signature=input_specs, autograph=False).get_concrete_function()
