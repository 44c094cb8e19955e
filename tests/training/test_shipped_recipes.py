"""The shipped recipes, on stand-ins for the real photographs, so that they run wherever the tests do."""

import json
from dataclasses import replace

import numpy as np
import pytest
import tensorflow as tf

from experiments.presets import sclera_networks, train
from experiments.presets.recipes import RECIPES
from sclera_keras.io import images
from sclera_keras.pipeline.presets import Preset
from sclera_keras.pipeline.shipped_networks import read_network, shipped_networks
from sclera_keras.training.material import Workspace
from sclera_keras.training.pools import PoolStream


@pytest.fixture(scope="module")
def work(shoot, tmp_path_factory):
    """A work folder. The test subjects' files are no pictures, so a recipe that read one would fail."""
    data = tmp_path_factory.mktemp("data")
    eye = shoot(0, size=(200, 150))
    angles = np.arange(8) * np.pi / 4
    along = np.linspace(-1, 1, 5)
    landmarks = {
        "iris": zip(100 + 33 * np.cos(angles), 75 + 33 * np.sin(angles), strict=True),
        "upper_lid": zip(100 + 75 * along, 75 - 28 * (1 - along**2), strict=True),
        "lower_lid": zip(100 + 75 * along, 75 + 28 * (1 - along**2), strict=True),
    }
    points = [f"{part},{x},{y}" for part, outline in landmarks.items() for x, y in outline]
    rows = ["stem,part,x,y"]
    crops = ["stem,source,x,y,width,height"]
    for subject in ("001", "117"):
        images.write_png(data / "london" / subject / f"{subject}L_s_1.png", eye.image)
        images.write_png(data / "london" / subject / f"{subject}L_s_1_sclera.png", eye.sclera)
        rows += [f"{subject}L_s_1,{point}" for point in points]
        face = data / "faces" / "london" / f"{subject}_03.jpg"
        face.parent.mkdir(parents=True, exist_ok=True)
        face.write_bytes(images.encode_jpeg(np.pad(eye.image, ((225, 225), (200, 200), (0, 0)), "edge"), 90))
        crops.append(f"{subject}L_s_1,{face.name},200,225,200,150")
    (data / "london" / "crops.csv").write_text("\n".join(crops))
    (data / "london" / "landmarks.csv").write_text("\n".join(rows))
    images.write_png(data / "chase_db1" / "Image_01L_1stHO.png", eye.vessel_cover > 0.5)
    (data / "chase_db1" / "Image_01L.jpg").write_bytes(eye.jpeg)
    (data / "macros").mkdir()
    for number in range(1, 34):
        (data / "macros" / f"m{number:02}.jpg").write_bytes(shoot(0, size=(996, 1328), iris_width=550).jpeg)
    for name in (
        "macros/m34.jpg",
        "london/126/126L_s_1.png",
        "london/126/126L_s_1_sclera.png",
        "chase_db1/Image_11L.jpg",
        "faces/london/126_03.jpg",
    ):
        (data / name).parent.mkdir(exist_ok=True)
        (data / name).touch()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SCLERA_KERAS_DATA", str(data))
        yield tmp_path_factory.mktemp("work")


@pytest.mark.parametrize("name", RECIPES)
def test_one_command_trains_each_stage_and_writes_a_preset_like_the_shipped_one(
    name, work, tmp_path, capsys, monkeypatch, request
):
    if RECIPES[name].stages["scleranet"].needs:  # its maps are traced on LiteRT
        request.getfixturevalue("converting")
    # Tracing a phase takes far longer than its steps, and a stage's earlier phases differ only in their numbers.
    stages = {stage: replace(recipe, phases=recipe.phases[-1:]) for stage, recipe in RECIPES[name].stages.items()}
    monkeypatch.setitem(RECIPES, name, replace(RECIPES[name], stages=stages))
    train.main([name, "--work", str(work), "--out", str(tmp_path), "--trial"])
    *phases, last = map(json.loads, capsys.readouterr().out.splitlines())
    assert [phase["stage"] for phase in phases] == [stage for stage in stages for _ in stages[stage].phases]
    assert {phase["steps"] for phase in phases} == {2}
    assert np.isfinite([phase["validation_loss"] for phase in phases]).all()

    trained = Preset.load(tmp_path)
    shipped = Preset.load(name)
    assert (trained.fingerprint, trained.settings) == (last["fingerprint"], shipped.settings)
    assert trained.limits == shipped.limits
    for stage, network in trained.networks.items():
        expected = shipped.networks[stage]
        assert (network.architecture, network.arguments) == (expected.architecture, expected.arguments)
        assert {key: (array.shape, array.dtype) for key, array in network.arrays.items()} == {
            key: (array.shape, array.dtype) for key, array in expected.arrays.items()
        }
        assert network.arrays["gaze.bias" if stage == "scleranet" else "logits.bias"].any()  # it began at 0


def test_one_command_trains_a_network_like_the_shipped_unet(work, tmp_path, monkeypatch):
    recipe = sclera_networks.RECIPES["unet"]
    trial = replace(recipe, phases=recipe.phases[-1:]).shortened(steps=2, examples=2)
    monkeypatch.setitem(sclera_networks.RECIPES, "unet", trial)
    sclera_networks.main(["unet", "--work", str(work), "--out", str(tmp_path)])
    trained, settings = read_network(tmp_path, "sclera")
    shipped, shipped_settings = read_network(shipped_networks("sclera")["unet"], "sclera")
    assert settings == shipped_settings
    assert trained.parameters == shipped.parameters
    assert trained.arrays["logits.bias"].any()  # it began at 0


@pytest.mark.parametrize("name", [*RECIPES, *sclera_networks.RECIPES])
def test_no_phase_validates_on_what_any_phase_learns_from(name):
    def sources(pool):
        material = pool.material
        while hasattr(material, "material"):  # what is under any marks and bars
            material = material.material
        if hasattr(material, "first"):
            return {(type(material), number) for number in range(material.first, material.first + pool.count)}
        return {(type(material), getattr(material, "part", None))}

    stages = RECIPES[name].stages.values() if name in RECIPES else [sclera_networks.RECIPES[name]]
    phases = [phase for stage in stages for phase in stage.phases]
    learned = set().union(*(sources(pool) for phase in phases for pool in phase.pools))
    held_out = set().union(*(sources(pool) for phase in phases for pool in phase.validation))
    assert held_out
    assert held_out.isdisjoint(learned)


# Many labelled vessels are too faint to see, so that stage's loss is never near 0.
@pytest.mark.parametrize(("stage", "size", "ratio"), [("sclera", 2, 3), ("vessels", 16, 1.4), ("scleranet", 2, 3)])
def test_the_shipped_networks_know_their_recipes_material_better_than_shuffled_labels(stage, size, ratio, work):
    """They were not trained by this code, so this holds its material and labels to theirs."""
    shipped = Preset.load("robust")
    phase = RECIPES["robust"].stages[stage].phases[-1].shortened(steps=1, examples=2)
    stream = PoolStream(phase.validation[:1], Workspace(work / "material", shipped.networks), size, 1, seed=0)
    (batch,) = stream.batches(range(1), 1, 0, size)
    inputs, targets = phase.objective.augment(*batch)
    model = phase.objective.model_for(shipped.networks[stage].build())
    # For ScleraNET this parts each first view from its partner.
    shuffled = tf.concat([tf.roll(inputs[:size], 1, 0), inputs[size:]], 0)
    right = np.mean(phase.objective.losses(model(inputs), targets))
    wrong = np.mean(phase.objective.losses(model(shuffled), targets))
    assert right < wrong / ratio
