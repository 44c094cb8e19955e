"""An export that names no preset keeps the one that a live server runs."""

import shutil
from dataclasses import replace

import pytest
import tensorflow as tf

from sclera_keras import InputError
from sclera_keras.pipeline.methods import with_method
from sclera_keras.pipeline.presets import Preset
from sclera_keras.serving.versions import note_preset, preset_to_keep
from tests.samples import FAST


def first_release_export(folder, fingerprint):
    """A model with no note, whose signature answers as the first release's does."""

    @tf.function(input_signature=[tf.TensorSpec([None], tf.string, "image_bytes")])
    def serve(image_bytes):
        return {"fingerprint": tf.fill(tf.shape(image_bytes), fingerprint)}

    tf.saved_model.save(tf.Module(), str(folder), serve)


def test_a_new_folder_gets_the_default(tmp_path):
    assert preset_to_keep(tmp_path) == preset_to_keep(tmp_path / "new") == "robust"


def test_a_version_of_the_first_release_is_known_by_its_fingerprint(tmp_path):
    first_release_export(tmp_path / "9", Preset.load("segnet").fingerprint)
    assert preset_to_keep(tmp_path) == "segnet"
    first_release_export(tmp_path / "10", "of changed methods")
    assert preset_to_keep(tmp_path) == "robust"


def test_a_real_export_is_known_with_its_note_and_without(exported, tmp_path):
    copy = shutil.copytree(exported, tmp_path / "1")
    assert preset_to_keep(tmp_path) == "robust"
    (copy / "assets.extra" / "sclera_keras.json").unlink()
    assert preset_to_keep(tmp_path) == "robust"


def test_the_command_keeps_the_preset_of_the_latest_version(run, tmp_path):
    command = ["export", "--out", tmp_path, "--network", "scleranet", "--json"]
    (tmp_path / "1").mkdir()
    note_preset(tmp_path / "1", Preset.load("segnet"))
    assert run(*command).json["fingerprint"] == Preset.load("segnet").fingerprint
    assert preset_to_keep(tmp_path) == "segnet"

    note_preset(tmp_path / "2", replace(with_method(Preset.load(FAST), "vessels", "segnet"), name="mine"))
    assert "holds the preset 'mine'" in run(*command, status=2).stderr
    (tmp_path / "2" / "assets.extra" / "sclera_keras.json").write_text("[")
    with pytest.raises(InputError, match="is damaged"):
        preset_to_keep(tmp_path)


def test_an_export_of_another_preset_warns_of_the_swap(run, tmp_path, monkeypatch):
    monkeypatch.setattr("sclera_keras.serving.export.export_pipeline", lambda pipeline, out, version: out / "2")
    (tmp_path / "1").mkdir()
    note_preset(tmp_path / "1", Preset.load(FAST))
    assert "can still use it" in run("export", "--out", tmp_path).stderr
    assert "will refuse it" in run("export", "--out", tmp_path, "--preset", "segnet").stderr
    assert run("export", "--out", tmp_path, "--preset", FAST).stderr == ""


def test_an_export_with_no_options_does_not_replace_weights_that_galleries_depend_on(run, tmp_path):
    first_release_export(tmp_path / "1", "of a user's preset")
    assert "nothing was exported" in run("export", "--out", tmp_path, status=2).stderr
    (tmp_path / "2").mkdir()
    note_preset(tmp_path / "2", with_method(Preset.load("robust"), "sclera", "segnet"))
    assert "nothing was exported" in run("export", "--out", tmp_path, status=2).stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["1", "2"]
