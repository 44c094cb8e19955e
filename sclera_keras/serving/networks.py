"""Exporting one network alone, as a SavedModel and as a LiteRT file. Both take and give float32."""

import warnings
from pathlib import Path

import numpy as np
import tensorflow as tf

from sclera_keras.errors import InputError
from sclera_keras.eye import WINDOW
from sclera_keras.models.folding import fold_batch_norm
from sclera_keras.pipeline.graph.conversion import to_litert
from sclera_keras.pipeline.graph.image_ops import resize
from sclera_keras.pipeline.graph.prediction import predict
from sclera_keras.pipeline.presets import Preset
from sclera_keras.serving.export import check_agreement, publish, sample_photograph
from sclera_keras.serving.sessions import served_from
from sclera_keras.serving.versions import note_preset

LITERT_FILE = "model.tflite"


def export_network(preset: Preset, stage: str, out: Path, version: int | None = None) -> Path:
    """Write one stage's network at the size that the preset uses, and return its folder: see `export.publish`.

    The segmenters take "image", RGB in 0-255, and give "probabilities". ScleraNET takes "vessels" in 0-1, and gives
    its heads by name. The SavedModel takes a batch of any size, and the LiteRT file a batch of one.
    """
    network = preset.networks[stage]
    if network.classical:
        raise InputError(f"cannot export {network.architecture}: the {stage} stage is not a network")
    model = network.build()
    if not network.foreign:
        model = fold_batch_norm(model)
    input_name = "vessels" if stage == "scleranet" else "image"
    sample = _sample_input(preset, stage)

    def run(inputs: tf.Tensor) -> dict[str, tf.Tensor]:
        outputs = predict(model, inputs)
        return outputs if isinstance(outputs, dict) else {"probabilities": outputs}

    def concrete(batch_size: int | None) -> tf.types.experimental.ConcreteFunction:
        spec = tf.TensorSpec([batch_size, *sample.shape[1:]], name=input_name)
        return tf.function(run, autograph=False).get_concrete_function(spec)

    def write(folder: Path) -> None:
        module = tf.Module()
        module.weights = [weight.value for weight in model.weights]
        tf.saved_model.save(module, str(folder), concrete(batch_size=None))
        (folder / LITERT_FILE).write_bytes(to_litert({"serving_default": concrete(batch_size=1)}))
        note_preset(folder, preset)
        _check_both_forms(folder, input_name, sample, expected=run(tf.constant(sample)))

    return publish(out, version, write)


def run_litert(file: Path, name: str, inputs: np.ndarray) -> dict[str, np.ndarray]:
    """Run a LiteRT file on its one named input. It uses built-in kernels alone, so it fails where a phone would."""
    built_in_only = tf.lite.experimental.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    with warnings.catch_warnings(action="ignore"):  # that the interpreter is moving to another package
        interpreter = tf.lite.Interpreter(str(file), experimental_op_resolver_type=built_in_only)
    run = interpreter.get_signature_runner()
    return run(**{name: inputs})


def _check_both_forms(folder: Path, input_name: str, sample: np.ndarray, expected: dict[str, tf.Tensor]) -> None:
    with served_from(folder) as run:
        from_saved_model = run({input_name: sample})
    from_litert = run_litert(folder / LITERT_FILE, input_name, sample)
    for form, outputs in (("SavedModel", from_saved_model), ("LiteRT file", from_litert)):
        for name, values in expected.items():
            check_agreement(f"{form}'s {name}", outputs[name], values.numpy())


def _sample_input(preset: Preset, stage: str) -> np.ndarray:
    """A batch of one, like what the stage sees in the cascade."""
    settings = preset.settings
    sample = sample_photograph()
    if stage == "sclera":
        picture = sample.image
        size = settings.sclera_size
    elif stage == "vessels":
        picture = sample.image if settings.tracing == "unmasked" else sample.image * sample.sclera[..., None]
        size = WINDOW if settings.tracing == "window" else settings.patch_size
    else:
        picture = sample.vessel_cover[..., None]
        size = settings.map_size
    return resize(picture, size).numpy()[None]
