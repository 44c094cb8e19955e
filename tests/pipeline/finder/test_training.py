"""The finder's examples, its recipe, and the two forms in which it ships."""

import numpy as np
import pytest

from experiments.finder import examples, train
from experiments.finder.recipes import RECIPES
from sclera_keras.io.cutting import turn
from sclera_keras.io.files import read_arrays
from sclera_keras.pipeline.finder import networks
from sclera_keras.pipeline.finder.outputs import CROP_IRIS, CROP_SIDE, SCAN_IRIS, SCAN_STRIDE, SCAN_TILE
from sclera_keras.pipeline.lite.interpreter import LiteModel
from sclera_keras.pipeline.presets import Network

SIDES = {"scanner": SCAN_TILE, "inspector": CROP_SIDE}


@pytest.fixture
def scene(monkeypatch):
    """A red iris at a tilt of 30°, with a green spot above it and a blue one towards the nose of a left eye."""
    monkeypatch.setattr(examples, "_CLOSE_UP_CROPS", 0)
    monkeypatch.setattr(examples, "_CLOSE_UP_TILES", 0)
    places = (np.arange(200) + 0.5 + 1j * (np.arange(200)[:, None] + 0.5) - (90 + 110j)) / turn(30)
    planes = [abs(places) < 10, abs(places + 8j) < 2, abs(places + 8) < 2, np.ones(places.shape)]
    return examples._Scene(np.uint8(255 * np.dstack(planes)), np.float32([[90, 110, 10, 30, 1]]), np.zeros((0, 3)))


def blob(plane):
    """Its centre, and the width of a disc of its area."""
    rows, columns = np.indices(plane.shape) + 0.5
    return np.average(columns + 1j * rows, weights=plane), 2 * np.sqrt(plane.sum() / 255 / np.pi)


@pytest.mark.parametrize("seed", range(12))
def test_an_inspectors_targets_say_what_its_crop_shows(scene, seed):
    picture, targets = examples._inspection_example(scene, np.random.default_rng(seed))
    (centre, width), (above, _), (nasal, _) = (blob(picture[..., channel]) for channel in range(3))
    direction = 1j * (above - centre) / abs(above - centre)
    offset = (centre - CROP_SIDE * (0.5 + 0.5j)) / CROP_IRIS
    pose = [direction.real, direction.imag, (direction**2).real, (direction**2).imag]
    expected = [1, offset.real, offset.imag, np.log(width / CROP_IRIS), *pose, ((nasal - centre) / direction).real < 0]
    np.testing.assert_allclose(targets, expected, atol=0.12)


@pytest.mark.parametrize("seed", range(12))
def test_a_scanners_targets_say_what_its_tile_shows(scene, seed):
    picture, targets = examples._scan_example(scene, np.random.default_rng(seed))
    ((row, column),) = np.argwhere(targets[..., 0])
    _, x, y, size, _ = targets[row, column]
    centre, width = blob(picture[..., 0])
    assert abs(SCAN_STRIDE * complex(column + 0.5 + x, row + 0.5 + y) - centre) < 0.3
    assert SCAN_IRIS * np.exp(size) == pytest.approx(width, rel=0.07)


def assert_both_forms_agree(folder, picture):
    for name, side in SIDES.items():
        batch = np.float32(picture[None, :side, :side])
        model = Network(RECIPES[name].network.architecture, arrays=read_arrays(folder / f"{name}.npz")).build()
        file = folder / f"{name}.tflite"
        outputs = LiteModel(file.read_bytes(), file).run("serving_default", image=batch)["outputs"]
        assert np.corrcoef(outputs.ravel(), np.ravel(model(batch)))[0, 1] > 0.999


def test_the_shipped_litert_files_are_the_shipped_keras_weights(shoot):
    assert_both_forms_agree(networks._file("scanner").parent, shoot(0).image[150::2, 250::2].repeat(2, 0))


def test_one_command_trains_both_networks(real_data, shoot, tmp_path, monkeypatch):
    monkeypatch.setenv("SCLERA_KERAS_DATA", str(real_data))
    train.main(["--work", str(tmp_path / "work"), "--out", str(tmp_path / "out"), "--trial"])
    assert_both_forms_agree(tmp_path / "out", shoot(0).image)
