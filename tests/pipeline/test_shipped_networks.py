import keras
import numpy as np
import pytest
import skimage.data

from experiments.presets.sclera_networks import RECIPES, SETTINGS
from experiments.real_data import london, macros
from sclera_keras import InputError, Pipeline, get_network, models, put_network
from sclera_keras.io import images
from sclera_keras.metrics import Overlap, summarise_masks
from sclera_keras.pipeline.methods import with_method
from sclera_keras.pipeline.presets import Preset, shipped_presets
from sclera_keras.pipeline.shipped_networks import read_network, shipped_networks
from sclera_keras.serving.networks import run_litert


@pytest.fixture(scope="module", params=["unet", "refinenet"])
def name(request):
    return request.param


@pytest.fixture(scope="module")
def pipeline(name):
    return Pipeline.from_preset(sclera=name)


def mean_f1(pipeline, pairs):
    overlaps = [Overlap.of(pipeline.probability(photograph, "sclera") > 0.5, mask) for photograph, mask in pairs]
    return summarise_masks(overlaps)["mean"]["f1"]


def test_it_is_what_its_recipe_makes_and_no_preset(name):
    network, settings = read_network(shipped_networks("sclera")[name], "sclera")
    assert network.architecture == name
    assert network.arguments == RECIPES[name].network.arguments
    assert settings == SETTINGS[name]
    assert list(shipped_presets()) == ["robust", "segnet"]
    with pytest.raises(InputError, match="give it as --sclera"):
        Pipeline.from_preset(name)
    with pytest.raises(InputError, match="not a method for vessels"):
        Pipeline.from_preset(vessels=name)


def test_it_finds_the_sclera_of_rendered_eyes(pipeline, shoot):
    assert mean_f1(pipeline, [(eye.image, eye.sclera) for eye in map(shoot, range(3))]) > 0.88


def test_it_finds_the_sclera_of_the_real_test_subjects(pipeline, real_data):
    assert mean_f1(pipeline, [(photograph, images.read_mask(mask)) for photograph, mask in london("test")]) >= 0.879
    assert mean_f1(pipeline, [(each.photograph, images.read_mask(each.sclera_mask)) for each in macros("test")]) >= 0.88


def test_an_eye_is_usable_and_a_cup_of_coffee_is_not(pipeline, shoot):
    assert pipeline.describe(shoot(0).image).quality.usable
    assert not pipeline.describe(skimage.data.coffee()).quality.usable


def test_export_gives_the_keras_model(name, run, tmp_path):
    run("export", "--network", name, "--out", tmp_path)
    image = np.random.default_rng(0).uniform(0, 255, (1, *SETTINGS[name].sclera_size, 3)).astype(np.float32)
    exported = run_litert(tmp_path / "1" / "model.tflite", "image", image)["probabilities"]
    np.testing.assert_allclose(exported, get_network("sclera", name)(image), rtol=0.01, atol=1e-6)
    assert "two networks" in run("export", "--network", name, "--sclera", "uss", "--out", tmp_path, status=2).stderr


def test_a_fine_tuned_unet_keeps_its_settings_and_a_new_one_of_its_width_does_not(tmp_path):
    robust = Preset.load()
    shipped = with_method(robust, "sclera", "unet")
    model = get_network("sclera", "unet")
    assert with_method(robust, "sclera", model).fingerprint == shipped.fingerprint

    rng = np.random.default_rng(0)
    model.set_weights([each * rng.uniform(0.5, 1.5, each.shape) for each in model.get_weights()])
    tuned = put_network("sclera", model, tmp_path)
    assert tuned.settings == shipped.settings
    assert tuned.fingerprint != shipped.fingerprint

    keras.utils.set_random_seed(0)
    new = with_method(robust, "sclera", models.unet(**RECIPES["unet"].network.arguments))
    assert new.settings.sclera_size == (384, 480)


def test_a_users_preset_in_a_folder_named_unet_comes_first(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Preset.load("segnet").save(tmp_path / "unet")
    assert with_method(Preset.load(), "sclera", "unet").networks["sclera"].architecture == "segnet"
