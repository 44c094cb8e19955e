"""LiteRT, TensorFlow and the SavedModel give one result. This fails if a stage changes and is not converted again."""

import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from sclera_keras import InputError, Pipeline, get_network
from sclera_keras.datasets.synthetic import mark_patterns
from sclera_keras.datasets.synthetic.marks import Ink, Mark
from sclera_keras.errors import DamagedFile, MissingExtra
from sclera_keras.io import images
from sclera_keras.pipeline.graph import window
from sclera_keras.pipeline.lite import boxes, quick_resampling, resampling
from sclera_keras.pipeline.presets import Preset
from sclera_keras.serving.answers import eye_of
from tests.samples import FAST, STORED


def photographs_of(shoot):
    """Enlarged and reduced to the window, cut off by the frame, and under a mark."""
    mark = Mark.of(mark_patterns.grid, Ink((40, 40, 40), opacity=0.6), np.random.default_rng(0), 0.7)
    return [shoot(1, size=(601, 403)).image, shoot(0, size=(1500, 850)).image[:, 400:], mark.apply(shoot(0).image)]


def assert_same_eye(pipeline, ours, theirs):
    assert (ours.fingerprint, ours.gaze, ours.quality.reason) == (theirs.fingerprint, theirs.gaze, "")
    slack = 1 if pipeline.preset.settings.exact_resampling else 20  # that preset also runs in int8
    assert ours.iris == pytest.approx(theirs.iris, abs=0.05 * slack)
    assert astuple(ours.quality)[:6] == pytest.approx(astuple(theirs.quality)[:6], rel=0.04, abs=1e-3)
    assert (ours.sclera != theirs.sclera).sum() < 0.001 * slack * theirs.sclera.sum()
    gain = 1 + pipeline.preset.settings.sharpening / 2  # of the unsharp mask, on rounding errors too
    assert np.abs(ours.vessels - theirs.vessels)[theirs.sclera].mean() < gain * (0.003 + 0.0005 * slack)
    assert np.abs(ours.pattern.astype(int) - theirs.pattern)[theirs.pattern > 0].mean() < 0.8 + 0.2 * slack
    assert ours.descriptor @ theirs.descriptor > 1 - 0.001 * slack
    assert pipeline.compare(ours, theirs) > 150


@pytest.mark.parametrize("preset", ["robust", "fast", "segnet"])
def test_both_runtimes_give_the_same_eye(request, on_tensorflow, shoot, monkeypatch, preset):
    monkeypatch.setattr("sclera_keras.pipeline.pipeline.reason_to_refuse", lambda pixels: "")  # it sees the mark
    lite, graph = request.getfixturevalue(preset), on_tensorflow(preset)
    assert (lite.runtime, graph.runtime) == ("litert", "tensorflow")
    for image in photographs_of(shoot):
        assert_same_eye(lite, lite(image), graph(image))
    for part, gain in {"sclera": 1, "vessels": 1 + lite.preset.settings.sharpening}.items():
        assert np.abs(lite.probability(image, part) - graph.probability(image, part)).mean() < 1e-3 * gain


def test_the_saved_model_gives_that_eye_too(robust, predict, shoot):
    for image in photographs_of(shoot):
        served = eye_of({name: batch[0] for name, batch in predict([images.encode_png(image)]).items()})
        assert_same_eye(robust, robust(image), served)


sizes = st.tuples(st.integers(1, 70), st.integers(1, 70))
pairs = st.tuples(st.floats(0.05, 4), st.floats(0.05, 4))


@given(sizes, sizes, pairs, st.tuples(st.floats(-30, 30), st.floats(-30, 30)))
def test_resampling_is_tensorflows(shape, size, zoom, shift):
    picture = np.float32(np.random.default_rng(0).integers(256, size=(*shape, 3)))
    shift = np.add(shift, 0.0123)  # off the edge of the picture, where the two round differently
    expected = window.resample(picture, size, np.float32(zoom), np.float32(shift))
    np.testing.assert_allclose(resampling.resample(picture, size, zoom, shift), expected, atol=0.02)


@given(st.floats(0.05, 3), st.floats(0.7, 1), st.tuples(st.floats(-200, 60), st.floats(-200, 60)))
def test_quick_resampling_of_a_photograph_is_nearly_tensorflows(shoot, zoom, squeeze, shift):
    arguments = (shoot(0).image, (120, 160), np.float32([zoom, zoom * squeeze]), np.float32(shift) + 0.0123)
    ours, expected = quick_resampling.resample(*arguments), window.resample(*arguments).numpy()
    assert np.abs(ours - expected).mean() < 0.4
    assert np.array_equal(ours.any(-1), expected.any(-1))


@given(st.integers(0, 1000), st.floats(0, 400))
def test_boxes_are_tensorflows(seed, radius):
    rng = np.random.default_rng(seed)
    mask = np.zeros((300, 400), bool)
    mask[rng.integers(300, size=seed % 4), rng.integers(400, size=seed % 4)] = True
    iris = np.float32([*rng.uniform(-50, 450, 2), radius])
    for name, arguments in {
        "around_mask": [mask],
        "over_mask": [mask, (32, 64), (200, 200), (96, 128)],
        "around_iris": [iris, np.int32([300, 400])],
    }.items():
        ours = getattr(boxes.Box, name)(*arguments)
        theirs = getattr(window.Box, name)(tf.constant(arguments[0]), *arguments[1:])
        np.testing.assert_array_equal([ours.first, ours.last], [theirs.first, theirs.last], name)


@pytest.mark.parametrize("change", [{"augment": 1}, {"vessels": "agt"}])
def test_tensorflow_takes_over_what_litert_cannot_run_unless_litert_is_asked_for(change):
    assert Pipeline.from_preset(FAST, **change).runtime == "tensorflow"
    with pytest.raises(InputError, match="need TensorFlow"):
        Pipeline.from_preset(FAST, runtime="litert", **change)
    with pytest.raises(InputError, match="unknown runtime 'onnx'"):
        Pipeline.from_preset(runtime="onnx")


def test_tensorflow_keeps_a_gpu_that_it_has(monkeypatch):
    monkeypatch.setattr("tensorflow.config.list_physical_devices", lambda kind: ["GPU:0"])
    assert Pipeline.from_preset(FAST).runtime == "tensorflow"


def test_a_preset_of_the_first_release_runs_on_tensorflow_until_it_is_converted(
    run, converting, tiny_preset, shoot, tmp_path
):
    folder = shutil.copytree(tiny_preset, tmp_path / "tiny")
    manifest = (folder / "preset.json").read_bytes()
    before = Pipeline.from_preset(folder)
    with pytest.raises(InputError, match="run `convert`"):
        Pipeline.from_preset(folder, runtime="litert")
    run("convert", folder)
    after = Pipeline.from_preset(folder)
    assert (before.runtime, after.runtime) == ("tensorflow", "litert")
    assert (folder / "preset.json").read_bytes() == manifest
    ours, theirs = (each.read_close_up(shoot(0).image, pictures=True) for each in (after, before))
    np.testing.assert_allclose(ours.vessels, theirs.vessels, atol=0.01)
    np.testing.assert_allclose(ours.descriptor, theirs.descriptor, atol=1e-2)


def test_a_litert_file_goes_with_its_weights_and_a_damaged_one_is_named(shoot, tmp_path):
    Preset.load(FAST).save(tmp_path)
    file = Preset.load(tmp_path).litert_file
    assert file.read_bytes() == next(FAST.glob("*.tflite")).read_bytes()
    file.write_bytes(file.read_bytes()[:1000])
    with pytest.raises(DamagedFile, match=file.name):
        Pipeline.from_preset(tmp_path)(shoot(0).image)
    Preset.load("segnet").save(tmp_path)
    assert not file.exists()
    assert Preset.load(tmp_path).litert_file


def test_threads_get_what_one_thread_does(robust, photographs):
    files = sorted(photographs.glob("*/0.jpg"))
    alone = [robust.describe(file).pattern for file in files]
    with ThreadPoolExecutor(6) as pool:
        np.testing.assert_array_equal([eye.pattern for eye in pool.map(robust.describe, 4 * files)], 4 * alone)


FORKING = """
import multiprocessing, sys, threading
from sclera_keras import InputError, Pipeline

pipeline = Pipeline.from_preset(runtime=sys.argv[1])

def iris(_):
    try:
        return pipeline.describe(sys.argv[2]).iris
    except InputError as error:
        return "spawn" in str(error) and "refused"

def in_children():
    with multiprocessing.get_context("fork").Pool(2) as pool:
        return set(pool.map_async(iris, range(4)).get(120))

before, own = in_children(), iris(0)
busy = threading.Thread(target=lambda: [iris(0) for _ in range(5)])
busy.start()
assert before == in_children() == {own if sys.argv[1] == "litert" else "refused"}
busy.join()
"""


@pytest.mark.parametrize("runtime", ["litert", "tensorflow"])
def test_a_forked_child_answers_or_says_at_once_what_to_do(photographs, runtime):
    done = subprocess.run([sys.executable, "-c", FORKING, runtime, photographs / "ann" / "0.jpg"], capture_output=True)
    assert done.returncode == 0, done.stderr.decode()[-2000:]


LISTING_MODULES = """
import atexit, sys
sys.modules["tensorflow"] = sys.modules["keras"] = None  # as if they were not installed
atexit.register(lambda: print(*filter(sys.modules.get, list(sys.modules)), file=sys.stderr))
import sclera_keras.__main__
"""


@pytest.mark.parametrize("preset", ["robust", FAST, "segnet"], ids=["robust", "fast", "segnet"])
def test_the_commands_work_without_tensorflow_and_load_no_heavy_library(photographs, tmp_path, preset):
    gallery, file = tmp_path / "eyes.db", photographs / "ann" / "0.jpg"
    for command in (["enroll", gallery, "ann"], ["verify", gallery, "ann"], ["segment", "--out", tmp_path], ["find"]):
        arguments = [sys.executable, "-c", LISTING_MODULES, *command, file, "--preset", preset]
        loaded = set(subprocess.run(arguments, capture_output=True, text=True, check=True).stderr.split())
        assert "ai_edge_litert" in loaded
        assert not loaded & {"sklearn", "scipy", "matplotlib"}


@pytest.mark.parametrize(
    "call",
    [
        lambda: Pipeline.from_preset(runtime="tensorflow"),
        lambda: Pipeline.from_preset().graph,
        lambda: Pipeline.from_preset(vessels="agt"),
        lambda: Pipeline.from_preset(sclera="mine.keras"),
        lambda: Pipeline.from_preset(STORED / "release2" / "preset"),
        lambda: get_network("sclera"),
    ],
    ids=["runtime", "graph", "classical method", "Keras file", "preset with a Keras file", "get_network"],
)
def test_without_tensorflow_what_needs_it_says_what_to_install(call, monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorflow", None)
    monkeypatch.setitem(sys.modules, "keras", None)
    with pytest.raises(MissingExtra, match="pip install"):
        call()
