"""Writing SavedModels that a server may be watching for: each is checked first, and appears in one rename."""

import errno
import shutil
import tempfile
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
import tensorflow as tf
from tensorflow_serving.apis import prediction_log_pb2

from sclera_keras.datasets.synthetic import Capture, Identity, Rendering, render
from sclera_keras.errors import InputError, InputWarning, WriteError
from sclera_keras.pipeline import Pipeline
from sclera_keras.serving.answers import eye_of
from sclera_keras.serving.sessions import served_from
from sclera_keras.serving.signatures import ServedModel
from sclera_keras.serving.versions import latest_version, note_preset

_MAX_MEAN_DIFFERENCE = 1e-3  # between an export's output and Python's, on the sample photograph
_NO_COMPARE = (
    "this export has no `template` and no `compare`: its vessel network does not tell marks from vessels, so strangers "
    "under one watermark could match. For those, export robust or a preset that was trained from it"
)


def export_pipeline(pipeline: Pipeline, out: Path, version: int | None = None) -> Path:
    """Write a pipeline as a SavedModel for TF Serving, with warm-up requests, and return its folder: see `publish`.

    It raises `InputError` if a stage is classical, or the export's results differ from the pipeline's. An
    `InputWarning` says so if the preset cannot be given the signature `compare`.
    """
    for stage, network in pipeline.preset.networks.items():
        if network.classical:  # it needs Python, which a server does not have
            raise InputError(f"cannot export {network.architecture}: the {stage} stage must be a network")
    if pipeline.runtime != "tensorflow":  # the export is checked against the graph that it is made from
        pipeline = Pipeline(pipeline.preset, "tensorflow")
    served = ServedModel(pipeline.preset, pipeline.graph)
    if "compare" not in served.signatures:
        warnings.warn(_NO_COMPARE, InputWarning, stacklevel=2)
    sample = sample_photograph()

    def write(folder: Path) -> None:
        tf.saved_model.save(tf.train.Checkpoint(weights=served.weights), str(folder), served.signatures)
        _write_warm_up(folder, served.signatures, sample.jpeg)
        note_preset(folder, pipeline.preset)
        _check_saved_model(folder, pipeline, sample)

    return publish(out, version, write)


def sample_photograph() -> Rendering:
    """Render the eye that exports are checked and warmed up with."""
    capture = Capture.draw(np.random.default_rng(0), "straight", size=(900, 520))
    return render(Identity.draw(seed=0, subject=0), capture)


def check_agreement(name: str, exported: np.ndarray, own: np.ndarray) -> None:
    """Raise `InputError` if an export's result differs from Python's."""
    agrees = exported.shape == own.shape and np.abs(np.float32(exported) - own).mean() <= _MAX_MEAN_DIFFERENCE
    if not agrees:
        raise InputError(f"nothing was exported: its {name} differs from the Python pipeline's")


def publish(out: Path, version: int | None, write: Callable[[Path], None]) -> Path:
    """Add `out/<version>` in one rename, and return it. By default the version is one more than the highest.

    `write` makes and fills a folder inside a hidden one, which a server ignores. If it fails, nothing is left behind.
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
        check_agreement(name, getattr(exported, name), getattr(expected, name))


def _write_warm_up(folder: Path, signatures: Iterable[str], jpeg: bytes) -> None:
    """TF Serving replays these requests before it takes real ones, so that the first is not slow."""
    extra = folder / "assets.extra"
    extra.mkdir()
    with tf.io.TFRecordWriter(str(extra / "tf_serving_warmup_requests")) as records:
        for name in signatures:
            log = prediction_log_pb2.PredictionLog()
            request = log.predict_log.request
            request.model_spec.signature_name = name
            request.inputs["image_bytes"].CopyFrom(tf.make_tensor_proto([jpeg]))
            if name == "compare":  # any template has the photograph read and scored
                request.inputs["template"].CopyFrom(tf.make_tensor_proto([b""]))
            records.write(log.SerializeToString())
