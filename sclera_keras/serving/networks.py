"""Exporting one network alone, as a SavedModel and as a LiteRT file. Both take and give float32."""

import contextlib
import io
import warnings
from pathlib import Path

import numpy as np
import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

from sclera_keras.errors import InputError
from sclera_keras.eye import WINDOW
from sclera_keras.models.folding import fold_batch_norm
from sclera_keras.pipeline.prediction import predict
from sclera_keras.pipeline.presets import Preset
from sclera_keras.segmentation.image_ops import resize
from sclera_keras.serving.export import check_agreement, publish, sample_photograph, served_from

LITERT_FILE = "model.tflite"


def export_network(preset: Preset, stage: str, out: Path, version: int | None = None) -> Path:
    """Write `out/<version>/` with `saved_model.pb` and `model.tflite`, at the size that the preset runs it at."""
    network, sample = preset.networks[stage], _sample_input(preset, stage)
    if network.classical:
        raise InputError(f"cannot export {network.architecture}: the {stage} stage is not a network")
    model = network.build() if network.foreign else fold_batch_norm(network.build())
    name = "vessels" if stage == "scleranet" else "image"

    def run(inputs: tf.Tensor) -> dict[str, tf.Tensor]:
        outputs = predict(model, inputs)
        return outputs if isinstance(outputs, dict) else {"probabilities": outputs}

    def traced(batch: int | None) -> tf.types.experimental.ConcreteFunction:
        spec = tf.TensorSpec([batch, *sample.shape[1:]], name=name)
        return tf.function(run, autograph=False).get_concrete_function(spec)

    def write(folder: Path) -> None:
        module = tf.Module()
        module.weights = [weight.value for weight in model.weights]
        tf.saved_model.save(module, str(folder), traced(None))
        (folder / LITERT_FILE).write_bytes(_litert(traced(1)))
        with served_from(folder) as ask:
            results = {"SavedModel": ask({name: sample}), "LiteRT file": run_litert(folder / LITERT_FILE, name, sample)}
        for form, outputs in results.items():
            for output, own in run(tf.constant(sample)).items():
                check_agreement(f"{form}'s {output}", outputs[output], own.numpy(), 1e-3)

    return publish(out, version, write)


def run_litert(file: Path, name: str, inputs: np.ndarray) -> dict[str, np.ndarray]:
    """With built-in kernels alone, so that it fails on any op that a phone would lack."""
    plain = tf.lite.experimental.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    with warnings.catch_warnings(action="ignore"):  # that the interpreter is moving to another package
        interpreter = tf.lite.Interpreter(str(file), experimental_op_resolver_type=plain)
    return interpreter.get_signature_runner()(**{name: inputs})


def _litert(function: tf.types.experimental.ConcreteFunction) -> bytes:
    frozen = convert_variables_to_constants_v2(function)
    (spec,), names = function.structured_input_signature[0], sorted(function.structured_outputs)
    holder = tf.Module()
    holder.run = tf.function(lambda inputs: dict(zip(names, frozen(inputs), strict=True)), [spec], autograph=False)
    converter = tf.lite.TFLiteConverter.from_concrete_functions([holder.run.get_concrete_function()], holder)
    converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS]
    with contextlib.redirect_stdout(io.StringIO()):
        return converter.convert()


def _sample_input(preset: Preset, stage: str) -> np.ndarray:
    settings, sample = preset.settings, sample_photograph()
    picture, size = {
        "sclera": (sample.image, settings.sclera_size),
        "vessels": (
            sample.image * sample.sclera[..., None],
            WINDOW if settings.tracing == "window" else settings.patch_size,
        ),
        "scleranet": (sample.vessel_cover[..., None], settings.map_size),
    }[stage]
    return resize(picture, size).numpy()[None]
