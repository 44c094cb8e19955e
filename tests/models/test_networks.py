import subprocess
import sys

import keras
import numpy as np
import pytest
import safetensors.numpy
import tensorflow as tf

from sclera_keras import models
from sclera_keras.errors import DamagedFile
from sclera_keras.models.folding import fold_batch_norm
from sclera_keras.models.resnet import load_encoder
from sclera_keras.models.storage import get_arrays, set_arrays

SEGMENTERS = {
    "segnet": lambda: models.segnet(width=1 / 16),
    "unet": lambda: models.unet(width=1 / 16),
    "refinenet": lambda: models.refinenet(width=1 / 32),
    "light_unet": lambda: models.light_unet(filters=(4, 6, 8)),
    "contrast_unet": lambda: models.contrast_unet(classes=2, filters=(4, 6, 8)),
}


def pictures(batch, rows, columns, channels=3):
    return np.random.default_rng(0).uniform(0, 255, (batch, rows, columns, channels)).astype(np.float32)


@pytest.mark.parametrize("name", SEGMENTERS)
def test_one_graph_gives_probabilities_at_any_size_and_for_any_batch(name):
    model = SEGMENTERS[name]()
    assert model.output.shape == (None, None, None, 2)
    traced = tf.function(model, input_signature=[tf.TensorSpec([None, None, None, 3])])
    for size in [(45, 61), (64, 96)]:
        batch = pictures(3, *size)
        together = traced(batch).numpy()
        assert together.shape == (3, *size, 2)
        np.testing.assert_allclose(together.sum(-1), 1, atol=1e-5)
        np.testing.assert_allclose(together, np.concatenate([model(one[None]) for one in batch]), atol=1e-5)


@pytest.mark.parametrize("name", models.ARCHITECTURES)
def test_a_step_down_the_gradient_lowers_the_loss_at_the_full_width_and_depth(name):
    keras.utils.set_random_seed(0)
    model = models.ARCHITECTURES[name]()
    is_finder = name.startswith("eye_")  # whose networks take fixed sizes, and give log odds
    size = (64, 64) if is_finder else (45, 61)
    batch = pictures(1, 400, 400, channels=1) / 255 if name == "scleranet" else pictures(2, *size)

    def loss_for_class_zero():
        heads = tf.nest.flatten(model(batch, training=True))
        log = tf.math.log_sigmoid if is_finder else tf.math.log
        return sum(-tf.reduce_mean(log(head[..., 0])) for head in heads)

    with tf.GradientTape() as tape:
        before = loss_for_class_zero()
    gradients = tape.gradient(before, model.trainable_weights)
    assert all(gradient is not None for gradient in gradients)
    rate = 1e-3 / tf.linalg.global_norm(gradients)
    for weight, gradient in zip(model.trainable_weights, gradients, strict=True):
        weight.assign_sub(rate * gradient)
    assert loss_for_class_zero() < before


def test_stored_weights_of_another_shape_are_a_damaged_file():
    arrays = get_arrays(models.light_unet(filters=(4, 6)))
    with pytest.raises(DamagedFile, match=r"expected down2_conv\.kernel"):
        set_arrays(models.light_unet(filters=(4, 8)), arrays)


def test_keras_files_load_in_a_new_process_without_custom_objects(tmp_path):
    built = {name: build() for name, build in SEGMENTERS.items()}
    built["scleranet"] = models.descriptor_model(models.scleranet(5, (64, 64, 3), width=1 / 16))
    np.save(tmp_path / "input.npy", pictures(1, 64, 64))
    for name, model in built.items():
        model.save(tmp_path / f"{name}.keras")
    script = (
        "import sys, keras, numpy, sclera_keras.models\n"
        "for name in sys.argv[2:]:\n"
        "    model = keras.saving.load_model(f'{sys.argv[1]}/{name}.keras')\n"
        "    numpy.save(f'{sys.argv[1]}/{name}.npy', model(numpy.load(f'{sys.argv[1]}/input.npy')))"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path, *built], check=True)
    for name, model in built.items():
        np.testing.assert_allclose(np.load(tmp_path / f"{name}.npy"), model(pictures(1, 64, 64)), rtol=1e-4, atol=1e-5)


def test_segnet_has_the_published_shape():
    model = models.segnet((360, 480, 3))
    assert model.count_params() == pytest.approx(29.45e6, rel=0.001)
    assert sum(isinstance(layer, keras.layers.Conv2D) for layer in model.layers) == 26
    assert [model.get_layer(f"pool{block}").output[0].shape[1] for block in range(1, 6)] == [180, 90, 45, 23, 12]
    assert model.output.shape == (None, 360, 480, 2)


def test_unet_has_the_originals_size():
    assert models.unet().count_params() == pytest.approx(31.04e6, rel=0.002)


@pytest.mark.parametrize(("depth", "parameters"), [(50, 23_508_032), (101, 42_500_160)])
def test_refinenets_encoder_has_the_size_of_a_resnet_without_its_classifier(depth, parameters):
    with keras.StatelessScope(initialize_variables=False):
        encoder = [layer for layer in models.refinenet(depth=depth).layers if layer.name.startswith("resnet-")]
    assert sum(np.prod(weight.shape) for layer in encoder for weight in layer.trainable_weights) == parameters


def test_an_encoders_weights_are_read_by_their_usual_names(tmp_path):
    rng, arrays = np.random.default_rng(0), {}
    for layer in models.refinenet(width=1 / 64).layers:
        name = layer.name.removeprefix("resnet-").replace("-", ".")
        if layer.name.startswith("resnet-") and isinstance(layer, keras.layers.Conv2D):
            arrays[f"{name}.weight"] = rng.random(np.take(layer.kernel.shape, (3, 2, 0, 1)), np.float32)
        elif isinstance(layer, keras.layers.BatchNormalization):
            for part in ("weight", "bias", "running_mean", "running_var"):
                arrays[f"{name}.{part}"] = rng.random(layer.gamma.shape, np.float32)
    safetensors.numpy.save_file(arrays, tmp_path / "resnet.safetensors")

    model = models.refinenet(width=1 / 64, encoder=tmp_path / "resnet.safetensors")
    assert model.get_layer("resnet-conv1").kernel[5, 1, 2, 0] == arrays["conv1.weight"][0, 2, 5, 1]
    assert model.get_layer("resnet-layer4-2-bn3").moving_variance[3] == arrays["layer4.2.bn3.running_var"][3]
    (tmp_path / "other.safetensors").write_bytes(b"no weights")
    with pytest.raises(DamagedFile, match="not the ImageNet weights"):
        load_encoder(model, tmp_path / "other.safetensors")


@pytest.mark.parametrize("name", ["segnet", "light_unet"])
def test_folding_batch_normalisation_changes_no_output(name):
    model, batch = SEGMENTERS[name](), pictures(2, 40, 56)
    for _ in range(30):
        model(batch, training=True)  # moves the statistics off their start
    folded = fold_batch_norm(model)
    assert len(folded.weights) < len(model.weights) / 2
    assert np.median(np.abs(folded(batch) - model(batch))) < 1e-5 < np.std(model(batch))


def test_scleranet_follows_table_13_2():
    model = models.scleranet(identities=60)
    kernels = [tuple(layer.kernel.shape) for layer in model.layers if isinstance(layer, keras.layers.Conv2D)]
    assert kernels == [
        (7, 7, 1, 128), (3, 3, 128, 128), (3, 3, 128, 128), (3, 3, 128, 256), (3, 3, 256, 256), (3, 3, 256, 512),
        (3, 3, 512, 512),
    ]  # fmt: skip
    assert {name: head.shape for name, head in model.output.items()} == {"identity": (None, 60), "gaze": (None, 4)}
    headless = models.descriptor_model(model)
    assert (headless.input.shape, headless.output.shape) == ((None, 400, 400, 1), (None, 512))
    assert headless.get_layer("conv1_1") is model.get_layer("conv1_1")


@pytest.mark.parametrize(
    ("build", "argument"),
    [
        (lambda: models.segnet(width=0), "width"),
        (lambda: models.segnet(width=[1, 1]), "width"),
        (lambda: models.scleranet(identities=1, width=0.1), "identities"),
    ],
)
def test_a_bad_argument_is_named(build, argument):
    with pytest.raises(ValueError, match=argument):
        build()


@pytest.mark.parametrize("name", SEGMENTERS)
def test_the_last_bias_has_its_true_gradient_in_bfloat16(name, request):
    request.addfinalizer(lambda: keras.config.set_dtype_policy("float32"))
    keras.config.set_dtype_policy("mixed_bfloat16")
    model = SEGMENTERS[name]()
    with tf.GradientTape() as tape:
        probabilities = model(pictures(2, 128, 128), training=True)
        loss = -tf.reduce_mean(tf.math.log(probabilities[..., 0]))
    gradient = tape.gradient(loss, model.get_layer("logits").bias)
    assert float(gradient[1]) == pytest.approx(np.mean(probabilities[..., 1]), rel=0.05)
