"""The threshold that `put_network` gives a model."""

import keras
import numpy as np
import pytest
from sklearn.metrics import f1_score

from sclera_keras import InputError, Pipeline, put_network
from sclera_keras.errors import InputWarning
from sclera_keras.pipeline.presets import Preset

SIZE = (24, 32)


def timid():
    """Its probability is a quarter of the brightness, so it never reaches 0.5."""
    model = keras.Sequential([keras.Input((*SIZE, 3)), keras.layers.Dense(1, use_bias=False)])
    model.set_weights([np.full((3, 1), 1 / (4 * 3 * 255))])
    return model


def batches(seed=0, size=SIZE):
    """Noise whose class is 1 where it is bright: for `timid`, above about 0.14."""
    rng = np.random.default_rng(seed)
    grey = rng.integers(256, size=(2, 3, *size))
    classes = grey + rng.normal(0, 10, grey.shape) > 0.56 * 255
    return list(zip(np.float32(grey)[..., None].repeat(3, -1), np.int32(classes), strict=True))


@pytest.mark.parametrize("seed", range(3))
def test_validation_finds_the_threshold_that_scikit_learn_scores_best(tmp_path, seed):
    model, validation = timid(), batches(seed)
    put_network("sclera", model, tmp_path, validation=validation)
    found = Preset.load(tmp_path).settings.sclera_threshold
    pairs = [pair for inputs, targets in validation for pair in zip(targets, np.asarray(model(inputs)), strict=True)]

    def mean_f1(threshold):
        return np.mean([f1_score(truth.ravel(), probability.ravel() > threshold) for truth, probability in pairs])

    assert found == pytest.approx(0.14, abs=0.01)
    assert mean_f1(found) >= max(map(mean_f1, np.linspace(0.12, 0.16, 9))) - 0.003


def test_the_pipeline_cuts_at_the_given_threshold(tmp_path, shoot):
    image = shoot(0).image
    grey = image.mean(-1)
    put_network("sclera", timid(), tmp_path, threshold=np.median(grey) / (4 * 255))
    sclera = np.asarray(Pipeline.from_preset(tmp_path).graph.cascade(image).sclera)
    assert (sclera == (grey > np.median(grey))).mean() > 0.8


def test_a_vessel_models_threshold_is_its_height_above_the_local_mean(tmp_path):
    assert put_network("vessels", timid(), tmp_path, threshold=0.07).settings.agt_offset == 0.07
    # The local mean of the noise is 0.125. The window is wider than these pictures, so their edges sway it.
    found = put_network("vessels", timid(), tmp_path, validation=batches()).settings.agt_offset
    assert found == pytest.approx(0.14 - 0.125, abs=0.015)


def test_an_unmeasured_threshold_is_said_aloud(tmp_path):
    with pytest.warns(InputWarning, match="threshold is 0.5"):
        put_network("sclera", timid(), tmp_path)


@pytest.mark.parametrize(
    ("stage", "options", "message"),
    [
        ("sclera", {"threshold": 36}, "from 0 to below 1"),
        ("sclera", {"threshold": float("nan")}, "from 0 to below 1"),
        ("sclera", {"threshold": 0.1, "validation": []}, "not both"),
        ("sclera", {"validation": []}, "no examples"),
        ("sclera", {"validation": "SBVPI/"}, "takes batches"),
        ("sclera", {"validation": batches(size=(8, 8))}, r"runs this model at \(24, 32\)"),
        ("scleranet", {"threshold": 0.1}, "makes no mask"),
    ],
)
def test_an_unfit_threshold_writes_nothing(tmp_path, stage, options, message):
    with pytest.raises(InputError, match=message):
        put_network(stage, timid(), tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()
