"""Writing SavedModels that a server may be watching for: each is checked first, and appears in one rename."""

import errno
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import tensorflow as tf
from tensorflow_serving.apis import prediction_log_pb2

from sclera_keras.errors import InputError
from sclera_keras.pipeline import Pipeline
from sclera_keras.pipeline.presets import Preset
from sclera_keras.serving.answers import eye_of
from sclera_keras.serving.signatures import ServedModel
from sclera_keras.synthetic import Capture, Identity, Rendering, render

SIGNATURES = ("serving_default", "describe")


def export_pipeline(pipeline: Pipeline, out: Path, version: int | None = None) -> Path:
    """Write `out/<version>/saved_model.pb`, by default as the next version, and return that folder."""
    check_exportable(pipeline.preset)
    served, sample = ServedModel(pipeline.graph), sample_photograph()

    def write(folder: Path) -> None:
        tf.saved_model.save(served, str(folder), {name: getattr(served, name) for name in SIGNATURES})
        _write_warm_up(folder, sample.jpeg)
        with served_from(folder) as ask:
            outputs = ask({"image_bytes": [sample.jpeg]})
        theirs, ours = eye_of({name: batch[0] for name, batch in outputs.items()}), pipeline(sample.image)
        for name, tolerance in (("sclera", 1e-3), ("vessels", 1e-3), ("descriptor", 1e-3)):
            check_agreement(name, getattr(theirs, name), getattr(ours, name), tolerance)

    return publish(out, version, write)


def check_exportable(preset: Preset) -> None:
    """Classical methods are Python, which a server does not have."""
    for stage, network in preset.networks.items():
        if network.classical:
            raise InputError(f"cannot export {network.architecture}: the {stage} stage must be a network")


def sample_photograph() -> Rendering:
    """The rendered eye that exports are checked and warmed up with."""
    return render(Identity.draw(0, 0), Capture.draw(np.random.default_rng(0), "straight", (900, 520)))


def check_agreement(name: str, exported: np.ndarray, own: np.ndarray, tolerance: float) -> None:
    """Refuse an export whose mean difference from Python's result is over `tolerance`."""
    if exported.shape != own.shape or not np.abs(np.float32(exported) - own).mean() <= tolerance:
        raise InputError(f"nothing was exported: its {name} differs from the Python pipeline's")


@contextmanager
def served_from(folder: Path, signature: str = "serving_default") -> Iterator[Callable[[dict], dict]]:
    """A SavedModel loaded as TF Serving loads it: a function from named inputs to named outputs."""
    with tf.compat.v1.Session(graph=tf.Graph()) as session:
        found = tf.compat.v1.saved_model.load(session, ["serve"], str(folder)).signature_def[signature]
        wanted = {name: tensor.name for name, tensor in found.outputs.items()}
        yield lambda inputs: session.run(wanted, {found.inputs[name].name: value for name, value in inputs.items()})


def publish(out: Path, version: int | None, write: Callable[[Path], None]) -> Path:
    """`write` fills a hidden folder, which a server passes over; it then becomes `out/<version>`."""
    if version is not None and (out / str(version)).exists():
        raise InputError(f"{out / str(version)}: this version exists, and a server may be running it")
    out.mkdir(parents=True, exist_ok=True)
    holder = Path(tempfile.mkdtemp(prefix=".export-", dir=out))
    try:
        write(holder / "model")
        while True:
            taken = [int(path.name) for path in out.iterdir() if path.name.isdecimal()]
            try:
                return (holder / "model").rename(out / str(max(taken, default=0) + 1 if version is None else version))
            except OSError as error:  # another export may have taken the number meanwhile
                if version is not None or error.errno not in (errno.ENOTEMPTY, errno.EEXIST):
                    raise
    except tf.errors.OpError as error:
        raise InputError(f"{out}: cannot write the model: {error.message.splitlines()[0][-200:]}") from None
    finally:
        shutil.rmtree(holder, ignore_errors=True)


def _write_warm_up(folder: Path, jpeg: bytes) -> None:
    (folder / "assets.extra").mkdir()
    with tf.io.TFRecordWriter(str(folder / "assets.extra" / "tf_serving_warmup_requests")) as records:
        for name in SIGNATURES:
            log = prediction_log_pb2.PredictionLog()
            log.predict_log.request.model_spec.signature_name = name
            log.predict_log.request.inputs["image_bytes"].CopyFrom(tf.make_tensor_proto([jpeg]))
            records.write(log.SerializeToString())
