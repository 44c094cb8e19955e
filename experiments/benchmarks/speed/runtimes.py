"""LiteRT beside TensorFlow and ONNX Runtime."""

import importlib.util
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

from experiments.benchmarks.close_ups.trials import CloseUps, Row
from experiments.benchmarks.speed.material import Material
from experiments.benchmarks.speed.timing import median_seconds
from sclera_keras import Pipeline, models
from sclera_keras.datasets import read_labelled
from sclera_keras.io import images
from sclera_keras.io.parallel import cores
from sclera_keras.models.folding import fold_batch_norm
from sclera_keras.pipeline.graph import patches
from sclera_keras.pipeline.graph.image_ops import resize
from sclera_keras.pipeline.lite.cascade import signature_of
from sclera_keras.pipeline.lite.interpreter import LiteModel
from sclera_keras.pipeline.presets import Preset
from sclera_keras.pipeline.settings import Settings
from sclera_keras.traits.sclera import SCLERA_THRESHOLD

_NEAR = 0.1  # of the threshold


def networks(material: Material) -> Iterator[Row]:
    """The default preset's networks alone, in ms. ONNX Runtime needs `pip install onnxruntime tf2onnx`."""
    preset = Preset.load()
    assert preset.litert_file
    shipped = LiteModel(preset.litert_file.read_bytes(), preset.litert_file, cores())
    settings = preset.settings
    shapes = {"sclera": (*settings.sclera_size, 3), "vessels": (*settings.patch_size, 3)}
    for stage, shape in shapes.items():
        model = fold_batch_norm(preset.networks[stage].build())
        batch = np.random.default_rng(0).uniform(0, 255, (1, *shape)).astype(np.float32)
        signature = stage if stage == "sclera" else signature_of(stage, shape)
        calls: dict[str, Callable[[], object]] = {
            "LiteRT, as shipped": partial(shipped.run, signature, image=batch[0]),
            "TensorFlow": partial(tf.function(model), tf.constant(batch)),
        }
        if importlib.util.find_spec("onnxruntime"):
            calls |= _onnx_calls(model, batch, material.scratch)
        yield {"network": stage} | {name: f"{1000 * median_seconds(call):.1f}" for name, call in calls.items()}


def agreement(material: Material) -> Iterator[Row]:
    """Every pair of the folder's files, as each runtime reads them, and with one photograph from each."""
    records = read_labelled(material.folder)
    labels = [str(record.identity) for record in records]
    lite, graph = (
        [pipeline.describe(record.path) for record in records]
        for pipeline in (Pipeline.from_preset(runtime=runtime) for runtime in ("litert", "tensorflow"))
    )
    close_ups = CloseUps(Pipeline.from_preset(), [np.zeros(0)] * len(records), labels, lite)
    threshold = SCLERA_THRESHOLD.value
    pairs = {"TensorFlow": (graph, graph), "LiteRT": (lite, lite), "one from each": (lite, graph)}
    all_scores = {name: close_ups.scores(*eyes).failures_rejected() for name, eyes in pairs.items()}
    expected = np.concatenate([all_scores["TensorFlow"].genuine, all_scores["TensorFlow"].impostor])
    for name, scores in all_scores.items():
        differs = (np.concatenate([scores.genuine, scores.impostor]) >= threshold) != (expected >= threshold)
        yield {
            "read by": name,
            "pairs": len(differs),
            "decided otherwise": int(differs.sum()),
            "of those, not near the threshold": int((np.abs(expected[differs] / threshold - 1) > _NEAR).sum()),
            "median owner": f"{np.median(scores.genuine):.0f}",
            "best stranger": f"{scores.impostor.max():.1f}",
        }


def paper(material: Material) -> Iterator[Row]:
    """The paper's cascade on the 3000x1700 JPEG, in TensorFlow."""
    yield {"seconds": f"{paper_cascade_seconds(material.close_up):.0f}"}


def _onnx_calls(model: keras.Model, batch: np.ndarray, scratch: Path) -> dict[str, Callable[[], object]]:
    """In float32, and with its convolutions in int8. The calibration is good for timing alone."""
    import onnxruntime
    import tf2onnx
    from onnxruntime import quantization

    files = {"ONNX Runtime": scratch / "float.onnx", "ONNX Runtime, int8": scratch / "int8.onnx"}
    signature = [tf.TensorSpec(batch.shape, name="image")]
    tf2onnx.convert.from_function(tf.function(model), signature, opset=17, output_path=files["ONNX Runtime"])
    samples = iter([{"image": batch}])

    class Calibration(quantization.CalibrationDataReader):
        def get_next(self) -> dict[str, np.ndarray] | None:
            return next(samples, None)

    quantization.quantize_static(*files.values(), Calibration(), activation_type=quantization.QuantType.QUInt8)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = cores()
    return {
        name: partial(onnxruntime.InferenceSession(file, options).run, None, {"image": batch})
        for name, file in files.items()
    }


def paper_cascade_seconds(file: Path) -> float:
    """Time the paper's cascade, warm: full-size networks with random weights, every patch, and no augmentation."""
    settings = Settings()
    segment = tf.function(partial(models.segnet((*settings.patch_size, 3)), training=False))
    describe = tf.function(partial(models.scleranet(identities=None), training=False))
    segment(tf.zeros([1, *settings.patch_size, 3]))
    describe(tf.zeros([1, *settings.map_size, 1]))

    began = time.perf_counter()
    image = tf.constant(images.read_image(file))
    probabilities = segment(resize(image, settings.sclera_size)[None])[0]
    sclera = tf.image.resize(probabilities[..., 1:], image.shape[:2]) > settings.sclera_threshold
    masked = tf.cast(image, tf.float32) * tf.cast(sclera, tf.float32)
    traced = [segment(patch[None])[..., 1] for patch in patches.cut(masked, settings.patch_size)]
    vessels = patches.mosaic(tf.concat(traced, axis=0), tf.shape(image))
    describe(resize(vessels[..., None], settings.map_size)[None])
    return time.perf_counter() - began
