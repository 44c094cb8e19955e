import keras
import numpy as np
import pytest

from sclera_keras import InputError, Pipeline, benchmark
from sclera_keras.datasets import read_dataset
from sclera_keras.io import images
from sclera_keras.io.images import read_image
from sclera_keras.pipeline.classical import VESSEL_METHODS, uss
from sclera_keras.pipeline.methods import with_method
from sclera_keras.pipeline.presets import Preset
from tests.samples import FAST


def bright_green(activation="sigmoid", channels=3):
    """Marks the pixels whose second channel is over 150."""
    model = keras.Sequential([keras.Input((130, 225, channels)), keras.layers.Conv2D(1, 1, activation=activation)])
    model.set_weights([np.float32(np.arange(channels) == 1).reshape(1, 1, -1, 1), np.float32([-150])])
    return model


def test_segment_takes_a_users_model_and_a_classical_method(run, photographs, tmp_path):
    bright_green().save(tmp_path / "mine.keras")
    path = photographs / "ann" / "0.jpg"
    run("segment", path, "--out", tmp_path, "--sclera", tmp_path / "mine.keras", "--vessels", "coye")
    image, sclera = images.read_image(path), images.read_mask(tmp_path / "0_sclera.png")
    assert (sclera != (image[..., 1] > 150)).mean() < 0.1 * min(sclera.mean(), 1 - sclera.mean()) + 0.02
    expected = VESSEL_METHODS["coye"](image, sclera)
    np.testing.assert_allclose(images.read_probability(tmp_path / "0_vessels.png"), expected, atol=0.003)


def test_a_users_descriptor_model_and_uss_take_their_stages(shoot):
    model = keras.Sequential([keras.Input((8, 8, 1)), keras.layers.Flatten()])
    pipeline, image = Pipeline.from_preset(sclera="uss", vessels="agt", descriptor=model), shoot(0).image
    eye = pipeline(image)
    assert eye.descriptor.shape == (64,) and eye.gaze == ""
    assert (eye.sclera != (uss(image) > 0)).mean() < 0.01


def test_compare_takes_a_baseline_descriptor(run, photographs):
    pairs = run("compare", photographs / "ann", "--matcher", "sift", "--json").json["pairs"]
    assert len({pair["score"] for pair in pairs}) == 3 and all(-1.5 < pair["score"] < 0 for pair in pairs)


def test_a_stage_of_another_preset_brings_its_settings_and_can_be_saved(tmp_path):
    fast, segnet = Preset.load(FAST), Preset.load("segnet")
    mixed = with_method(with_method(fast, "sclera", "segnet"), "vessels", "bcosfire")
    assert (mixed.settings.sclera_size, mixed.settings.map_size) == (
        segnet.settings.sclera_size,
        fast.settings.map_size,
    )
    mixed.save(tmp_path)
    assert Preset.load(tmp_path).fingerprint == mixed.fingerprint != fast.fingerprint


def with_code(folder):
    keras.Sequential([keras.Input((8, 8, 3)), keras.layers.Lambda(lambda x: x)]).save(folder / "code.keras")
    return folder / "code.keras"


@pytest.mark.parametrize(
    ("method", "message"),
    [
        (lambda folder: "best", "expected uss, robust, segnet, refinenet, unet"),
        (lambda folder: "refinenet101", "train sclera --method refinenet101"),
        (lambda folder: folder / "gone.keras", "no such file"),
        (lambda folder: bright_green(channels=2), "expected one input of"),
        (lambda folder: bright_green(activation=None), "end the model in a sigmoid"),
        (with_code, "cannot load it safely"),
    ],
)
def test_an_unfit_method_is_refused_with_its_cause(tmp_path, method, message):
    with pytest.raises(InputError, match=message):
        with_method(Preset.load(), "sclera", method(tmp_path))


def test_the_benchmark_scores_the_binary_mask_of_uss_and_sweeps_no_threshold(sbvpi, tmp_path):
    (row,) = benchmark("sclera", sbvpi / "1", ["uss"], tmp_path, split="all").findings.rows
    pairs = [(uss(read_image(each.path)) > 0, each.masks["sclera"].read()) for each in read_dataset(sbvpi / "1")]
    f1s = [2 * (found & true).sum() / (found.sum() + true.sum()) for found, true in pairs]
    assert row.figures["f1"].value == pytest.approx(np.mean(f1s))
    assert (row.overlaps[:, :-1] == row.overlaps[:, :1]).all()
