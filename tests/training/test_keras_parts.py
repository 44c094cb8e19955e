"""Our parts in a user's own `compile` and `fit`."""

import subprocess
import sys

import keras
import numpy as np
import pytest
from sklearn import metrics

from sclera_keras import KerasMethod, Pipeline, dataset, get_network, models, put_network
from sclera_keras.errors import InputError
from sclera_keras.pipeline.methods import with_method
from sclera_keras.pipeline.presets import STAGES, Preset
from sclera_keras.training.forecast import with_forecast
from tests.samples import FAST

CUSTOM = """
import keras

class Brightness(keras.layers.Layer):
    def call(self, inputs):
        return keras.ops.mean(inputs, -1, keepdims=True) / 255

if __name__ == "__main__":
    keras.Sequential([keras.Input((48, 64, 3)), Brightness()]).save("custom.keras")
"""
ON_TWO_REPLICAS = """
import sys, keras, numpy as np, tensorflow as tf
from sclera_keras import dataset, models

(cpu,) = tf.config.list_physical_devices("CPU")
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
with tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"]).scope():
    layers = [keras.layers.Rescaling(1 / 255), keras.layers.Dense(2, "softmax")]
    model = keras.Sequential([keras.Input((24, 32, 3)), *layers])
    model.compile(keras.optimizers.SGD(0.0), models.PixelCrossEntropy(), metrics=[models.ImageF1(0.3)])
parts = [dataset(sys.argv[1], "sclera", part, size=(24, 32), batch=2) for part in ("training", "test")]
logs = model.fit(parts[0], validation_data=parts[1], epochs=3, verbose=0).history
assert len(set(np.round(logs["loss"], 5))) == 3 and np.ptp(logs["val_loss"]) < 1e-6, logs
alone = models.ImageF1(0.3)
for inputs, targets in parts[1]:
    alone.update_state(targets, model(inputs))
assert abs(logs["val_f1"][-1] - alone.result()) < 1e-5, (logs, alone.result())
"""


def small_model(channels=2, size=(24, 32)):
    head = keras.layers.Conv2D(channels, 3, padding="same", activation="softmax" if channels > 1 else "sigmoid")
    return keras.Sequential([keras.Input((*size, 3)), keras.layers.Rescaling(1 / 64, -2), head])


@pytest.mark.parametrize("channels", [1, 2, 4])
def test_losses_and_metrics_are_scikit_learns_by_image(channels):
    rng = np.random.default_rng(channels)
    truth = rng.integers(0, max(channels, 2), (5, 6, 7))
    probabilities = rng.dirichlet(np.ones(max(channels, 2)), truth.shape).astype(np.float32)
    truth[3:], probabilities[4, ..., :2] = 0, probabilities[4, ..., :2].sum(-1, keepdims=True) * [0.9, 0.1]
    given = probabilities[..., 1:] if channels == 1 else probabilities

    expected = metrics.log_loss(truth.ravel(), probabilities.reshape(truth.size, -1))
    assert float(models.PixelCrossEntropy()(truth, given)) == pytest.approx(expected, rel=1e-4)
    assert float(models.DiceLoss(0.001)(truth[..., None], np.eye(4)[truth])) == pytest.approx(0, abs=1e-6)
    pairs = zip(truth[:4] == 1, probabilities[:4, ..., 1] > 0.4, strict=True)
    how = {"average": "binary", "zero_division": 0}
    by_image = [metrics.precision_recall_fscore_support(a.ravel(), b.ravel(), **how)[:3] for a, b in pairs]
    kinds = (models.ImagePrecision, models.ImageRecall, models.ImageF1)
    for kind, value in zip(kinds, np.mean([*by_image, (1, 1, 1)], axis=0), strict=True):
        metric = kind(threshold=0.4)
        metric.update_state(truth[:2], given[:2])
        metric.update_state(truth[2:], given[2:])
        assert float(metric.result()) == pytest.approx(value, rel=1e-5)


def test_an_unknown_gaze_costs_nothing():
    probabilities = np.float32([[0.7, 0.1, 0.1, 0.1]] * 2)
    loss = models.KnownLabelCrossEntropy(reduction=None)
    assert np.asarray(loss(np.array([0, -1]), probabilities)) == pytest.approx([-np.log(0.7), 0])


def test_fit_learns_logs_to_tensorboard_and_saves_whole(sbvpi, tmp_path):
    keras.utils.set_random_seed(0)
    training, validation = (dataset(sbvpi, "sclera", part, size=(24, 32)) for part in ("training", "validation"))
    model = small_model(channels=1)
    model.compile(keras.optimizers.Adam(0.02), models.DiceLoss(5), metrics=[models.ImageF1(0.4)])
    callbacks = [keras.callbacks.TensorBoard(tmp_path), keras.callbacks.EarlyStopping("val_f1", patience=20)]
    logs = model.fit(training, validation_data=validation, epochs=8, callbacks=callbacks, verbose=0).history
    assert logs["loss"][-1] < logs["loss"][0] - 0.1
    assert b"epoch_f1" in next(tmp_path.glob("validation/events*")).read_bytes()
    model.save(tmp_path / "mine.keras")
    loaded = keras.saving.load_model(tmp_path / "mine.keras")
    assert loaded.evaluate(validation, verbose=0) == pytest.approx([logs["val_loss"][-1], logs["val_f1"][-1]])


def test_under_a_strategy_each_epoch_is_augmented_afresh_and_the_metric_holds(sbvpi):
    done = subprocess.run([sys.executable, "-c", ON_TWO_REPLICAS, sbvpi], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-2000:]


def test_scleranet_and_a_shipped_vessel_network_take_their_datasets(sbvpi):
    maps = dataset(sbvpi, "scleranet", size=(48, 48), batch=8)
    model = models.scleranet(len(maps.identities), (48, 48, 1), width=1 / 32)
    model.compile("adam", {"identity": models.KnownLabelCrossEntropy(), "gaze": models.KnownLabelCrossEntropy()})
    logs = model.fit(maps, verbose=0).history
    assert len(maps.identities) == 2 and logs["loss"][0] == pytest.approx(np.log(2) + np.log(4), rel=0.1)

    ((patches, vessels),) = dataset(sbvpi, "vessels", "test", preset=FAST, batch=64).as_numpy_iterator()
    on_sclera = patches.max(-1) > 0
    traced = np.asarray(get_network("vessels", FAST)(patches))[..., 1] > 0.3
    assert metrics.f1_score(vessels[on_sclera], traced[on_sclera]) > 0.5


@pytest.mark.parametrize("name", ["segnet", "robust"])
def test_a_shipped_scleranet_is_fine_tuned_under_a_new_identity_head_and_put_back(sbvpi, tmp_path, name):
    keras.utils.set_random_seed(0)
    maps = dataset(sbvpi, "scleranet", preset=name, batch=8, augment=False)
    model = models.with_identity_head(get_network("scleranet", name), len(maps.identities))
    losses = {"identity": models.KnownLabelCrossEntropy(), "gaze": models.KnownLabelCrossEntropy()}
    model.compile(keras.optimizers.Adam(0.00001), losses)
    logs = model.fit(maps, epochs=4, shuffle=False, verbose=0).history
    assert logs["identity_loss"][-1] < logs["identity_loss"][0]

    tuned, shipped = put_network("scleranet", model, tmp_path, name), Preset.load(name)
    assert tuned.settings == shipped.settings
    assert tuned.is_convertible
    assert tuned.fingerprint != shipped.fingerprint
    ((inputs, _),) = maps
    stored = get_network("scleranet", tmp_path)(inputs)["descriptor"]
    np.testing.assert_allclose(stored, models.descriptor_model(model)(inputs), atol=1e-4)


@pytest.mark.parametrize("stage", STAGES)
@pytest.mark.parametrize("name", ["segnet", "robust"])
def test_a_shipped_network_saved_and_given_back_is_that_network(tmp_path, name, stage):
    get_network(stage, name).save(tmp_path / "same.keras")
    assert (
        put_network(stage, tmp_path / "same.keras", tmp_path / "out", name).fingerprint == Preset.load(name).fingerprint
    )
    assert Pipeline.from_preset(tmp_path / "out").runtime == "litert"
    other = Preset.load(FAST)
    assert with_method(other, stage, tmp_path / "same.keras").fingerprint == with_method(other, stage, name).fingerprint


def test_a_fine_tuned_network_keeps_its_settings_and_a_rebuilt_one_does_not(tmp_path):
    model, shipped = get_network("sclera", "segnet"), Preset.load("segnet")
    model.weights[0].assign(model.weights[0] * 1.01)
    tuned = put_network("sclera", model, tmp_path, "segnet")
    assert tuned.settings == shipped.settings and tuned.fingerprint != shipped.fingerprint and tuned.is_convertible
    inverted = keras.Model(model.inputs[0], 1 - model.output)
    assert with_method(shipped, "sclera", inverted).networks["sclera"].foreign


def test_a_preset_holds_a_users_model_with_its_input(tmp_path, shoot):
    method = KerasMethod(small_model(size=(None, None)), (40, 56), "imagenet")
    written = put_network("sclera", method, tmp_path)
    loaded = Preset.load(tmp_path)
    assert loaded.fingerprint == written.fingerprint and loaded.settings.sclera_size == (40, 56)
    pixels = np.random.default_rng(0).uniform(0, 255, (1, 40, 56, 3)).astype(np.float32)
    expected = method.model((pixels / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225])
    assert np.allclose(loaded.networks["sclera"].build()(pixels), expected, atol=1e-4)
    with pytest.raises(InputError, match="fixed at 24x32"):
        put_network("sclera", KerasMethod(small_model(), (40, 56)), tmp_path)


@pytest.mark.parametrize("stage", ["sclera", "scleranet"])
def test_train_takes_a_users_model_and_says_where_and_how_long(run, sbvpi, tmp_path, stage):
    descriptor = keras.Sequential([keras.Input((16, 16, 1)), keras.layers.Flatten(), keras.layers.Dense(8)])
    model = small_model() if stage == "sclera" else descriptor
    model.save(tmp_path / "mine.keras")
    options = ["--method", tmp_path / "mine.keras", "--preset", "robust", "--steps", 4, "--batch", 2, "--json"]
    result = run("train", stage, "--data", sbvpi, "--out", tmp_path / "out", *options)
    assert "Training on the CPU" in result.stderr and "for 4 steps" in result.stderr
    assert Preset.load(tmp_path / "out").fingerprint == result.json["fingerprint"]
    trained = get_network(stage, tmp_path / "out")
    assert 0 < np.abs(trained.get_weights()[0] - model.get_weights()[0]).max() < 0.05
    if stage == "sclera":
        command = ["benchmark", stage, sbvpi, "--system", tmp_path / "out", "--out", tmp_path / "report"]
        assert "test subjects" not in run(*command).stderr
        assert "it learned from 2 of the test subjects" in run(*command, "--split", "all").stderr


def test_the_forecast_leaves_out_the_steps_that_trace():
    times, said = iter([100, *range(103, 200, 3)]), []
    progress = with_forecast(lambda items, *_: items, said.append, lambda: next(times))
    assert list(progress(range(20), 26_000, "Training sclera")) == [*range(20)]
    assert said == ["A step takes 3.00 s, so expect about 22 hours for 26,000 steps"]


def test_an_unknown_layer_is_named_with_a_way_to_import_it(run, sbvpi, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my_layers.py").write_text(CUSTOM)
    exec(CUSTOM, {"__name__": "__main__"})
    command = ["benchmark", "sclera", sbvpi, "--system", "custom.keras", "--out", "out"]
    complaint = run(*command, status=2).stderr
    assert "`Brightness`" in complaint and "--import" in complaint
    assert "cannot import nowhere" in run(*command, "--import", "nowhere", status=2).stderr
    with keras.saving.custom_object_scope({}):
        assert run(*command, "--import", "my_layers.py", "--json").json["rows"][0]["f1"]["value"] > 0.2
