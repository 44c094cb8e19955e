import io
import struct
import subprocess
import sys
import zlib
from dataclasses import replace

import keras
import numpy as np
import pytest
import tensorflow as tf
from PIL import Image
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2
from tensorflow_serving.apis.prediction_log_pb2 import PredictionLog

from experiments.benchmarks.close_ups.conditions import marks
from sclera_keras import InputError, Pipeline
from sclera_keras.errors import InputWarning, WriteError
from sclera_keras.io import images
from sclera_keras.models.folding import fold_batch_norm
from sclera_keras.pipeline.presets import Preset
from sclera_keras.serving import export, networks
from sclera_keras.serving.answers import description_of, eye_of
from sclera_keras.serving.decoding import decode
from sclera_keras.serving.signatures import ServedModel


def row(outputs, index):
    return {name: batch[index] for name, batch in outputs.items()}


def test_a_batch_of_jpeg_png_and_corrupt_files_gives_what_python_gives(predict, on_tensorflow, shoot):
    robust = on_tensorflow("robust")
    first, second = shoot(0), shoot(1, size=(701, 433))
    batch = [first.jpeg, first.jpeg[:900], images.encode_png(second.image), b"", b"not an image"]
    outputs = predict(batch)
    assert {len(values) for values in outputs.values()} == {5}
    assert outputs["usable"].tolist() == [True, False, True, False, False]
    assert set(outputs["reason"][~outputs["usable"]]) == {b"unreadable"}
    for index, shot in [(0, first), (2, second)]:
        served, own = eye_of(row(outputs, index)), robust(shot.image)
        assert (served.gaze, served.fingerprint) == (own.gaze, own.fingerprint)
        assert (served.sclera != own.sclera).mean() < 1e-4
        assert np.abs(served.vessels - own.vessels).mean() < 1e-4
        np.testing.assert_allclose(served.descriptor, own.descriptor, atol=2e-3)

    described = predict([first.jpeg], "describe")
    assert set(outputs) - set(described) == {"sclera_png_bytes", "vessels_png_bytes"}
    assert description_of(row(described, 0)).iris == pytest.approx(robust(first.image).iris, abs=0.01)


@pytest.fixture(scope="module")
def decoded():
    return tf.function(decode, input_signature=[tf.TensorSpec([], tf.string)], autograph=False)


@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
@pytest.mark.parametrize("endian", "<>")
def test_the_graph_turns_every_exif_orientation_upright_as_pillow_does(decoded, shoot, kind, endian):
    picture = Image.fromarray(shoot(0, size=(96, 64)).image)
    for orientation in range(1, 9):
        exif, file = Image.Exif(), io.BytesIO()
        exif.endian, exif[0x010F], exif[0x0112] = endian, "A maker", orientation
        picture.save(file, kind, exif=exif)
        np.testing.assert_allclose(decoded(file.getvalue())[0], images.read_image(file), atol=1)


def test_the_graph_refuses_a_picture_past_the_limit_from_its_header(decoded):
    png = bytearray(images.encode_png(np.zeros((8, 8), np.uint8)))
    png[16:24] = struct.pack(">II", 20_000, 20_000)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    assert not decoded(bytes(png))[1]


def test_weights_are_stored_once_and_every_signature_is_warmed_up(exported, robust, predict):
    stored = sum(file.stat().st_size for file in (exported / "variables").iterdir())
    weights = ServedModel(robust.preset, robust.graph).weights
    assert 1 <= stored / sum(4 * np.prod(weight.shape) for weight in weights) < 1.1
    assert (exported / "saved_model.pb").stat().st_size < stored / 2

    records = tf.data.TFRecordDataset([str(exported / "assets.extra" / "tf_serving_warmup_requests")])
    requests = [PredictionLog.FromString(record.numpy()).predict_log.request for record in records]
    assert [request.model_spec.signature_name for request in requests] == ["serving_default", "describe", "compare"]
    assert predict(tf.make_ndarray(requests[0].inputs["image_bytes"]))["usable"].all()
    assert predict(name="compare", **{name: tf.make_ndarray(each) for name, each in requests[2].inputs.items()})


RUN_AS_A_SERVER = """
import sys
sys.modules["sclera_keras"] = sys.modules["keras"] = None
import numpy, tensorflow as tf
photograph, *folders = sys.argv[1:]
for number, folder in enumerate(folders):
    with tf.compat.v1.Session(graph=tf.Graph()) as session:
        loaded = tf.compat.v1.saved_model.load(session, ["serve"], folder)
        signature = loaded.signature_def["serving_default"]
        feed = {signature.inputs["image_bytes"].name: [open(photograph, "rb").read()]}
        numpy.save(f"{number}.npy", session.run(signature.outputs["descriptor"].name, feed))
"""


def test_both_cascades_run_as_a_server_runs_them_without_this_package(
    exported, on_tensorflow, tiny_preset, photographs, tmp_path
):
    robust = on_tensorflow("robust")
    augmented, photograph = Pipeline.from_preset(tiny_preset, augment=1), photographs / "ann" / "0.jpg"
    with pytest.warns(InputWarning, match="no `template` and no `compare`: its vessel network does not tell marks"):
        folders = [exported, export.export_pipeline(augmented, tmp_path / "models")]
    subprocess.run([sys.executable, "-c", RUN_AS_A_SERVER, photograph, *folders], check=True, cwd=tmp_path)
    for number, (pipeline, folder) in enumerate(zip([robust, augmented], folders, strict=True)):
        np.testing.assert_allclose(np.load(tmp_path / f"{number}.npy")[0], pipeline(photograph).descriptor, atol=5e-3)
        graph = (folder / "saved_model.pb").read_bytes()
        assert b"Conv2D" in graph
        assert (b"vessel-code-1" in graph) == (pipeline is robust)
        assert b"PyFunc" not in graph
        assert b"XlaCallModule" not in graph
        assert b"_XlaMustCompile\x12\x02\x28\x01" not in graph  # that attribute, set to true


def test_the_shipped_segnet_preset_is_served_as_python_reads_and_judges_it(segnet, shoot, tmp_path):
    shot = shoot(1, size=(701, 433))
    marked = marks()["grid"](shot.image, None, None)
    with pytest.warns(InputWarning, match="no `template` and no `compare`"):
        folder = export.export_pipeline(segnet, tmp_path)
    with export.served_from(folder) as run:
        outputs = run({"image_bytes": [shot.jpeg, images.encode_png(marked)]})
    served, own = eye_of(row(outputs, 0)), segnet(shot.image)
    assert Pipeline(replace(segnet.preset, is_judged=False)).describe(marked).quality.usable
    assert outputs["reason"][1].decode() == segnet.describe(marked).quality.reason == "overlaid"
    assert "template" not in outputs
    assert served.quality.usable
    assert served.fingerprint == own.fingerprint
    assert (served.sclera != own.sclera).mean() < 1e-4
    assert np.abs(served.vessels - own.vessels).mean() < 1e-4 < own.vessels.mean()
    np.testing.assert_allclose(served.descriptor, own.descriptor, atol=5e-3)


def test_a_model_that_cannot_be_written_is_a_write_error_and_leaves_nothing(tmp_path):
    def write_under_a_file(folder):
        folder.touch()
        tf.saved_model.save(tf.Module(), str(folder / "model"))

    with pytest.raises(WriteError, match="cannot write the model"):
        export.publish(tmp_path, None, write_under_a_file)
    assert not list(tmp_path.iterdir())


def test_a_version_appears_whole_under_the_next_number_or_not_at_all(tmp_path):
    def write(folder):
        folder.mkdir()
        (folder / "saved_model.pb").touch()
        seen.append(sorted(path.name for path in tmp_path.iterdir() if not path.name.startswith(".")))

    def differ(folder):
        write(folder)
        export.check_agreement("descriptor", np.ones(3), np.zeros(3))

    seen = []
    assert [export.publish(tmp_path, version, write).name for version in (None, 9, None)] == ["1", "9", "10"]
    assert seen == [[], ["1"], ["1", "9"]]
    with pytest.raises(InputError, match="this version exists"):
        export.publish(tmp_path, 9, write)
    with pytest.raises(InputError, match="its descriptor differs"):
        export.publish(tmp_path, None, differ)
    assert len(list(tmp_path.iterdir())) == 3


def test_the_command_exports_scleranet_alone_and_refuses_a_classical_method(run, robust, tmp_path):
    assert run("export", "--out", tmp_path, "--network", "scleranet", "--json").json["version"] == 1
    vessels = np.random.default_rng(0).random((1, *robust.preset.settings.map_size, 1), np.float32) ** 8
    expected = robust.preset.networks["scleranet"].build()(vessels)
    for name, values in networks.run_litert(tmp_path / "1" / "model.tflite", "vessels", vessels).items():
        np.testing.assert_allclose(values, expected[name], rtol=1e-3, atol=1e-3)
    assert "cannot export agt" in run("export", "--out", tmp_path, "--vessels", "agt", status=2).stderr


@pytest.mark.parametrize("name", ["robust", "segnet"])
def test_a_sclera_network_runs_in_litert_with_built_in_ops(name, shoot, tmp_path):
    preset = Preset.load(name)
    folder, network = networks.export_network(preset, "sclera", tmp_path), preset.networks["sclera"].build()
    image = tf.image.resize(shoot(0).image, preset.settings.sclera_size).numpy()[None]
    found = networks.run_litert(folder / "model.tflite", "image", image)["probabilities"]
    assert np.abs(found - network(image)).mean() < 1e-3 < found[..., 1].mean()


@pytest.mark.filterwarnings("ignore::UserWarning")
# Whitening magnifies the descriptor's rounding too.
@pytest.mark.parametrize(("stage", "least"), [("sclera", 0.97), ("vessels", 0.97), ("scleranet", 0.9)])
def test_the_default_networks_convert_to_int8_at_a_fixed_size_and_keep_their_answers(robust, stage, least, shoot):
    cascades = [robust.graph.cascade(tf.constant(shoot(subject).image)) for subject in range(3)]
    step = {
        "sclera": lambda found: found.reduced,
        "vessels": lambda found: found.window_image[128:384, 96:672],
        "scleranet": lambda found: found.vessel_map,
    }[stage]
    model = fold_batch_norm(robust.preset.networks[stage].build())
    inputs = [step(found)[None] for found in cascades]
    if stage != "sclera":  # the first layer magnifies what is faint, so it stays in floats
        first_layer = model.layers[1]
        inputs = [first_layer(batch) for batch in inputs]
        model = keras.models.clone_model(
            model,
            keras.Input(inputs[0].shape[1:]),
            clone_function=lambda layer: keras.layers.Identity() if layer is first_layer else layer,
        )

    def run(batch):
        return model(batch)["descriptor"] if stage == "scleranet" else model(batch)[..., 1]

    frozen = convert_variables_to_constants_v2(tf.function(run).get_concrete_function(tf.TensorSpec(inputs[0].shape)))
    converter = tf.lite.TFLiteConverter.from_concrete_functions([frozen])
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    converter.representative_dataset = lambda: ([batch] for batch in inputs)
    converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
    interpreter = tf.lite.Interpreter(model_content=converter.convert())
    interpreter.allocate_tensors()
    interpreter.set_tensor(interpreter.get_input_details()[0]["index"], inputs[0])
    interpreter.invoke()
    quantised = interpreter.get_tensor(interpreter.get_output_details()[0]["index"])
    assert np.corrcoef(quantised.ravel(), run(inputs[0]).numpy().ravel())[0, 1] > least
