import copy
import dataclasses
import io
import json
import pickle
import shutil

import cv2
import numpy as np
import pytest
from scipy import ndimage
from skimage import data

from sclera_keras import InputError, Pipeline, Recogniser
from sclera_keras.eye import GAZES
from sclera_keras.io import images
from sclera_keras.metrics import Overlap, mask_figures
from sclera_keras.pipeline.presets import Preset
from tests.samples import FAST


def f1(predicted, truth):
    return mask_figures(Overlap.of(predicted, truth))[2]


@pytest.mark.parametrize("preset", ["robust", "fast", "segnet"])
def test_shipped_presets_find_the_sclera_and_vessels_of_a_rendered_eye(request, preset, shoot):
    pipeline, shot = request.getfixturevalue(preset), shoot(0, size=(1500, 850))
    eye = pipeline(shot.image)
    assert eye.quality.usable
    assert eye.iris.radius == pytest.approx(250, rel=0.15)
    assert f1(eye.sclera, shot.sclera) > 0.85
    assert f1(pipeline.vessel_mask(eye), shot.vessels) > 0.45
    assert not eye.vessels[~eye.sclera].any()
    assert eye.descriptor.shape == (512,)
    assert np.linalg.norm(eye.descriptor) == pytest.approx(1)


def test_a_file_an_array_and_a_description_agree(robust, photographs):
    path = photographs / "ann" / "0.jpg"
    eye, described = robust(str(path)), robust.describe(images.read_image(path))
    np.testing.assert_allclose(eye.descriptor, described.descriptor, atol=1e-5)
    assert eye.iris == pytest.approx(described.iris)
    with pytest.raises(dataclasses.FrozenInstanceError):
        eye.gaze = "up"
    with pytest.raises(ValueError, match="read-only"):
        eye.vessels[0, 0] = 1
    assert "array" not in repr(eye)


@pytest.mark.parametrize("shape", [(1, 1, 3), (3, 900, 3), (900, 2), (40, 50, 4)])
def test_any_size_gives_an_eye_of_that_size_without_retracing(robust, on_tensorflow, shape):
    on_tensorflow("robust")(np.zeros((5, 7, 3), np.uint8))
    # An export in another test makes a trace of its own.
    traces = robust.graph.read_with_pictures.experimental_get_tracing_count()
    for pipeline in (robust, on_tensorflow("robust")):
        eye = pipeline(np.random.default_rng(0).integers(0, 256, shape, np.uint8))
        assert eye.sclera.shape == eye.vessels.shape == shape[:2]
        assert not eye.quality.usable
    assert robust.graph.read_with_pictures.experimental_get_tracing_count() == traces


def test_resolution_does_not_change_the_vessel_map(robust, shoot):
    image = shoot(1, size=(1330, 750)).image
    small, large = (
        robust.describe(image),
        robust.describe(cv2.resize(image, (4620, 2605), interpolation=cv2.INTER_CUBIC)),
    )
    both = (small.pattern > 0) & (large.pattern > 0)
    assert np.corrcoef(small.pattern[both], large.pattern[both])[0, 1] > 0.85


def test_a_grey_photograph_is_segmented(robust, shoot):
    shot = shoot(0)
    assert f1(robust(cv2.cvtColor(shot.image, cv2.COLOR_RGB2GRAY)).sclera, shot.sclera) > 0.8


@pytest.mark.parametrize(
    ("picture", "reasons"),
    [
        (lambda shoot: np.zeros((600, 800, 3), np.uint8), {"too_dark"}),
        (lambda shoot: np.full((600, 800, 3), 255, np.uint8), {"no_eye"}),
        (lambda shoot: shoot(0, opening=0.0).image, {"no_eye", "little_sclera", "too_small"}),
        (lambda shoot: cv2.resize(data.astronaut()[250:], (1600, 820)), {"no_eye", "little_sclera", "too_small"}),
        (lambda shoot: shoot(0, size=(135, 80)).image, {"too_small"}),
        (lambda shoot: cv2.GaussianBlur(shoot(0).image, (0, 0), 7), {"blurred"}),
    ],
    ids=["black", "white", "closed", "no eye", "small", "blurred"],
)
def test_an_unusable_photograph_gets_a_reason_and_never_a_score(robust, shoot, picture, reasons):
    eye = robust(picture(shoot))
    assert eye.quality.reason in reasons
    assert ":" in eye.quality.advice
    assert np.isnan(robust.compare(eye, eye))
    assert np.isnan(robust.compare(eye, eye, "scleranet"))


def test_runtime_augmentation_is_seeded_and_changes_the_fingerprint(robust, photographs):
    augmented = Pipeline.from_preset(augment=2, seed=1)
    plain, first, again = (pipeline(photographs / "ann" / "0.jpg") for pipeline in (robust, augmented, augmented))
    np.testing.assert_array_equal(first.vessels, again.vessels)
    assert 0.9 < np.corrcoef(first.vessels[plain.sclera], plain.vessels[plain.sclera])[0, 1] < 0.9999
    with pytest.raises(InputError, match="different presets"):
        robust.compare(plain, first)


@pytest.fixture
def preset_folder(tmp_path):
    return shutil.copytree(FAST, tmp_path / "mine")


def edit_manifest(folder, **changes):
    manifest = json.loads((folder / "preset.json").read_text())
    (folder / "preset.json").write_text(json.dumps(manifest | changes))


def test_a_fingerprint_follows_weights_and_settings_and_not_the_name(preset_folder, tmp_path):
    preset = Preset.load(FAST)
    edit_manifest(preset_folder, name="other")
    assert Preset.load(preset_folder).fingerprint == preset.fingerprint
    arrays = preset.networks["vessels"].arrays
    nudged = dataclasses.replace(
        preset.networks["vessels"], arrays={**arrays, "logits.bias": arrays["logits.bias"] + 1}
    )
    changed = [
        dataclasses.replace(preset, networks={**preset.networks, "vessels": nudged}),
        dataclasses.replace(preset, settings=dataclasses.replace(preset.settings, sclera_threshold=0.61)),
    ]
    assert len({other.fingerprint for other in (preset, *changed)}) == 3
    changed[0].save(tmp_path / "saved")
    assert Preset.load(tmp_path / "saved").fingerprint == changed[0].fingerprint


def weights(folder, stage):
    return next(folder.glob(f"{stage}-*.npz"))


def pickled(folder):
    buffer = io.BytesIO()
    np.savez(buffer, weights=np.array([{"runs": "code"}]))
    weights(folder, "sclera").write_bytes(buffer.getvalue())


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: (folder / "preset.json").unlink(), "not a preset"),
        (lambda folder: (folder / "preset.json").write_text("{"), "damaged"),
        (lambda folder: edit_manifest(folder, format=3), "needs a newer"),
        (lambda folder: weights(folder, "vessels").write_bytes(b"PK"), "vessels-.*npz: not a weights file"),
        (lambda folder: shutil.copy(weights(folder, "vessels"), weights(folder, "sclera")), "do not fit"),
        (pickled, "sclera-.*npz: not a weights file"),
    ],
)
def test_a_broken_preset_is_refused_with_its_cause(preset_folder, damage, message):
    damage(preset_folder)
    with pytest.raises(InputError, match=message):
        Pipeline.from_preset(preset_folder)


@pytest.mark.parametrize("runtime", ["litert", "tensorflow"])
def test_scleranet_runs_only_when_its_outputs_are_read_and_then_once(
    robust, on_tensorflow, photographs, tmp_path, monkeypatch, runtime
):
    pipeline = robust if runtime == "litert" else on_tensorflow("robust")
    runs, heads = [], pipeline._runtime.heads
    monkeypatch.setattr(pipeline._runtime, "heads", lambda vessel_map: runs.append(1) or heads(vessel_map))
    door = Recogniser(tmp_path / "eyes.db", pipeline=pipeline)
    door.enroll("ann", photographs / "ann" / "0.jpg")
    assert door.verify("ann", photographs / "ann" / "1.jpg")
    turned = pipeline.describe(np.rot90(images.read_image(photographs / "ann" / "1.jpg")))
    assert turned.is_turned
    assert not runs

    assert turned.gaze in GAZES
    assert np.linalg.norm(turned.descriptor) == pytest.approx(1)
    assert not turned.descriptor.flags.writeable
    assert len(runs) == 1


@pytest.mark.parametrize("copied", [lambda eye: pickle.loads(pickle.dumps(eye)), copy.deepcopy, dataclasses.replace])
def test_a_copy_of_an_eye_has_the_descriptor_that_was_not_yet_read(robust, shoot, copied):
    eye, expected = copied(robust.describe(shoot(0).image)), robust.describe(shoot(0).image)
    np.testing.assert_array_equal(vars(eye)["descriptor"], expected.descriptor, strict=True)
    assert vars(eye)["gaze"] == expected.gaze


def test_the_vessel_mask_is_the_map_above_its_local_mean(robust, shoot):
    eye, settings = robust(shoot(0).image), robust.preset.settings
    sigma = 0.3 * ((settings.agt_window - 1) / 2 - 1) + 0.8  # OpenCV's for that window
    mean = ndimage.gaussian_filter(eye.vessels, sigma, mode="nearest", radius=settings.agt_window // 2)
    expected = eye.vessels - mean > settings.agt_offset
    assert (robust.vessel_mask(eye) != expected).sum() < 0.001 * expected.sum()
