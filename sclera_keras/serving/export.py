"""Writing SavedModels that a server may be watching for: each is checked first, and appears in one rename."""

import errno
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import tensorflow as tf
from tensorflow_serving.apis import prediction_log_pb2

from sclera_keras.datasets.synthetic import Capture, Identity, Rendering, render
from sclera_keras.errors import InputError, WriteError
from sclera_keras.pipeline import Pipeline
from sclera_keras.pipeline.presets import Preset
from sclera_keras.serving.answers import eye_of
from sclera_keras.serving.sessions import served_from
from sclera_keras.serving.signatures import ServedModel
from sclera_keras.serving.versions import latest_version, note_preset

SIGNATURES = ("serving_default", "describe")
MAX_MEAN_DIFFERENCE = 1e-3  # between an export's output and Python's, on the sample photograph


def export_pipeline(pipeline: Pipeline, out: Path, version: int | None = None) -> Path:
    """Write a whole pipeline as a SavedModel for TF Serving, with `SIGNATURES` and warm-up requests.

    Args:
        pipeline: The one to export. Every stage must be a network.
        out: The folder of versions, which is made if need be.
        version: By default, one more than the highest in `out`.

    Returns:
        `out/<version>`, which holds `saved_model.pb`.

    Raises:
        InputError: A stage is classical, the version exists, or the model's results differ from the pipeline's.
        WriteError: TensorFlow cannot write the model.
    """
    check_exportable(pipeline.preset)
    if pipeline.runtime != "tensorflow":  # the export is held to the graph that it is made of
        pipeline = Pipeline(pipeline.preset, "tensorflow")
    served = ServedModel(pipeline.graph)
    sample = sample_photograph()

    def write(folder: Path) -> None:
        signatures = {name: getattr(served, name) for name in SIGNATURES}
        tf.saved_model.save(served, str(folder), signatures)
        _write_warm_up(folder, sample.jpeg)
        note_preset(folder, pipeline.preset)
        _check_saved_model(folder, pipeline, sample)

    return publish(out, version, write)


def check_exportable(preset: Preset) -> None:
    """Refuse a preset that needs Python, which a server does not have.

    Args:
        preset: The one to be exported.

    Raises:
        InputError: One of its stages is a classical method.
    """
    for stage, network in preset.networks.items():
        if network.classical:
            raise InputError(f"cannot export {network.architecture}: the {stage} stage must be a network")


def sample_photograph() -> Rendering:
    """Render the eye that exports are checked and warmed up with."""
    capture = Capture.draw(np.random.default_rng(0), "straight", size=(900, 520))
    return render(Identity.draw(seed=0, subject=0), capture)


def check_agreement(name: str, exported: np.ndarray, own: np.ndarray, tolerance: float) -> None:
    """Refuse an export whose result differs from Python's.

    Args:
        name: What the result is, for the message.
        exported: The export's result, as numbers or bools.
        own: Python's, for the same input.
        tolerance: The largest mean absolute difference that is allowed.

    Raises:
        InputError: The shapes differ, or the difference is larger or is NaN.
    """
    agrees = exported.shape == own.shape and np.abs(np.float32(exported) - own).mean() <= tolerance
    if not agrees:
        raise InputError(f"nothing was exported: its {name} differs from the Python pipeline's")


def publish(out: Path, version: int | None, write: Callable[[Path], None]) -> Path:
    """Add a version, so that a server sees all of it or none.

    Args:
        out: The folder of versions, which is made if need be.
        version: Its number, or None for one more than the highest in `out`.
        write: Makes and fills the folder that it is given. That lies in a hidden one, which a server passes over. If
            it raises, nothing is left behind.

    Returns:
        `out/<version>`.

    Raises:
        InputError: The version exists.
        WriteError: TensorFlow cannot write the model.
    """
    if version is not None and (out / str(version)).exists():
        raise InputError(f"{out / str(version)}: this version exists, and a server may be running it")
    out.mkdir(parents=True, exist_ok=True)
    hidden = Path(tempfile.mkdtemp(prefix=".export-", dir=out))
    draft = hidden / "model"
    try:
        write(draft)
        if version is None:
            return _rename_to_next_version(draft, out)
        return draft.rename(out / str(version))
    except tf.errors.OpError as error:
        cause = error.message.splitlines()[0][-200:]
        raise WriteError(f"{out}: cannot write the model: {cause}") from None
    finally:
        shutil.rmtree(hidden, ignore_errors=True)


def _rename_to_next_version(draft: Path, out: Path) -> Path:
    while True:
        next_version = (latest_version(out) or 0) + 1
        try:
            return draft.rename(out / str(next_version))
        except OSError as error:
            taken_meanwhile = error.errno in (errno.ENOTEMPTY, errno.EEXIST)  # by another export
            if not taken_meanwhile:
                raise


def _check_saved_model(folder: Path, pipeline: Pipeline, sample: Rendering) -> None:
    with served_from(folder) as run:
        outputs = run({"image_bytes": [sample.jpeg]})
    exported = eye_of({name: batch[0] for name, batch in outputs.items()})
    expected = pipeline.read_close_up(sample.image, pictures=True)
    for name in ("sclera", "vessels", "descriptor"):
        check_agreement(name, getattr(exported, name), getattr(expected, name), MAX_MEAN_DIFFERENCE)


def _write_warm_up(folder: Path, jpeg: bytes) -> None:
    """TF Serving replays these requests before it takes real ones, so that the first is not slow."""
    extra = folder / "assets.extra"
    extra.mkdir()
    with tf.io.TFRecordWriter(str(extra / "tf_serving_warmup_requests")) as records:
        for name in SIGNATURES:
            log = prediction_log_pb2.PredictionLog()
            request = log.predict_log.request
            request.model_spec.signature_name = name
            request.inputs["image_bytes"].CopyFrom(tf.make_tensor_proto([jpeg]))
            records.write(log.SerializeToString())
