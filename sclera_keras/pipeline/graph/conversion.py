"""Making LiteRT files of TensorFlow functions, and of a preset's stages."""

import contextlib
import io
from collections.abc import Callable, Collection, Mapping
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
from sclera_keras.pipeline.graph import stages
from sclera_keras.pipeline.graph.iris import certainty_of, fit_iris
from sclera_keras.pipeline.limits import Limits
from sclera_keras.pipeline.lite.cascade import signature_of
from sclera_keras.pipeline.settings import Settings
from sclera_keras.pipeline.stored_network import Network

Function: TypeAlias = tf.types.experimental.ConcreteFunction


def to_litert(signatures: Mapping[str, Function]) -> bytes:
    """Convert named functions to a LiteRT file of built-in ops. Each takes fixed shapes, and gives a dict."""
    module = tf.Module()
    module.functions = [_frozen(name, function) for name, function in signatures.items()]
    converter = tf.lite.TFLiteConverter.from_concrete_functions(module.functions, module)
    converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS]
    with contextlib.redirect_stdout(io.StringIO()):
        return converter.convert()


def convert_stages(networks: Mapping[str, Network], settings: Settings, int8: bool = False) -> bytes:
    """Convert all that `lite.cascade` runs: `sclera`, `iris`, `scleranet`, and `vessels` and `reading` at each size."""
    models = {stage: fold_batch_norm(network.build()) for stage, network in networks.items()}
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
        return stages.pattern_and_quality(sclera=sclera > 0, limits=named_limits, **{"marks": None, **others})

    def heads(vessels: tf.Tensor) -> dict[str, tf.Tensor]:
        return stages.heads(models["scleranet"], vessels[..., None])

    sclera = _traced(lambda image: {"regions": models["sclera"](image[None])[0]}, image=(*settings.sclera_size, 3))
    signatures = {
        "sclera": sclera,
        "iris": _traced(iris, regions=sclera.structured_outputs["regions"].shape, size=(2,)),
        "scleranet": _traced(heads, vessels=settings.map_size),
    }
    is_unmasked = settings.tracing == "unmasked"
    sizes = {"unmasked": settings.box_sizes, "window": [WINDOW], "patches": [settings.patch_size]}[settings.tracing]
    scalars = {"iris": (3,), "level": (), "certainty": (), "size": (2,), "limits": (len(fields(Limits)),)}
    for size in sizes:
        vessels = signatures[signature_of("vessels", size)] = _traced(vessel_classes, image=(*size, 3))
        part = size if is_unmasked else WINDOW
        planes = dict.fromkeys(["sclera", *(vessels.structured_outputs if is_unmasked else ["vessels"])], part)
        signatures[signature_of("reading", part)] = _traced(reading, image=(*part, 3), **planes, **scalars)
    content = to_litert(signatures)
    segmenters = ["sclera", *(signature_of("vessels", size) for size in sizes)]
    return with_int8_convolutions(content, segmenters) if int8 else content


def with_int8_convolutions(content: bytes, signatures: Collection[str]) -> bytes:
    """Quantise the convolution kernels of some signatures of a LiteRT file, each filter by its own scale.

    LiteRT quantises their inputs as it runs, so no calibration is needed. The converter would quantise every
    signature, but the blurs that make the pattern must stay exact.
    """
    model = flatbuffer_utils.read_model_from_bytearray(bytearray(content))
    graphs = [
        model.subgraphs[each.subgraphIndex] for each in model.signatureDefs if each.signatureKey.decode() in signatures
    ]
    kernels = [
        graph.tensors[operator.inputs[1]]
        for graph in graphs
        for operator in graph.operators
        if model.operatorCodes[operator.opcodeIndex].builtinCode == schema.BuiltinOperator.CONV_2D
    ]
    floats = {tensor.buffer: model.buffers[tensor.buffer].data for tensor in kernels}  # signatures share them
    for tensor in kernels:
        filters = np.frombuffer(floats[tensor.buffer], "<f4").reshape(tensor.shape[0], -1)
        scales = np.maximum(np.abs(filters).max(1), 1e-12) / 127
        model.buffers[tensor.buffer].data = np.round(filters / scales[:, None]).astype(np.int8).view(np.uint8).ravel()
        tensor.type = schema.TensorType.INT8
        tensor.quantization = schema.QuantizationParametersT()
        tensor.quantization.scale = scales
        tensor.quantization.zeroPoint = np.zeros(len(scales), np.int64)
    return bytes(flatbuffer_utils.convert_object_to_bytearray(model))


def _traced(function: Callable[..., dict[str, tf.Tensor]], **shapes: tuple[int, ...]) -> Function:
    """Trace a function for named float32 inputs of these shapes."""
    specs = [tf.TensorSpec(shape, tf.float32, name) for name, shape in shapes.items()]
    by_position = tf.function(lambda *inputs: function(**dict(zip(shapes, inputs, strict=True))), autograph=False)
    return by_position.get_concrete_function(*specs)


def _frozen(name: str, function: Function) -> Function:
    """Turn the weights into constants, which the converter does not do."""
    input_specs, _ = function.structured_input_signature
    output_names = sorted(function.structured_outputs)
    frozen = convert_variables_to_constants_v2(function, lower_control_flow=False)

    def run(*inputs: tf.Tensor) -> dict[str, tf.Tensor]:
        # Freezing turns the outputs into a list, in the order of their names.
        return dict(zip(output_names, frozen(*inputs), strict=True))

    run.__name__ = name  # which the converter names the signature by
    return tf.function(run, input_signature=input_specs, autograph=False).get_concrete_function()
