"""Stored presets and keys open whole, and a damaged file is refused. `test_galleries.py` has the sound galleries."""

import json
import shutil
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sclera_keras import Gallery, InputError, Pipeline
from sclera_keras.errors import DamagedFile, NewerFormat
from sclera_keras.pipeline import presets
from sclera_keras.protection import keys
from sclera_keras.protection.bsif import Bsif
from sclera_keras.protection.keys import Key

FOLDER = Path(__file__).parent / "format1"
EXPECTED = json.loads((FOLDER / "expected.json").read_bytes())


def test_a_stored_preset_gives_the_same_fingerprint_and_descriptor():
    eye = Pipeline.from_preset(FOLDER / "preset").describe(FOLDER / "own.jpg")
    assert eye.fingerprint == EXPECTED["preset"]["fingerprint"]
    assert eye.descriptor[:8].tolist() == pytest.approx(EXPECTED["preset"]["descriptor"], abs=1e-3)


@pytest.mark.parametrize("module", [presets, keys])
def test_a_release_with_a_newer_format_still_opens_this_one(module, monkeypatch):
    monkeypatch.setattr(module, "FORMAT", module.FORMAT + 1)
    assert presets.Preset.load(FOLDER / "preset").fingerprint == EXPECTED["preset"]["fingerprint"]
    assert Key.load(FOLDER / "keyed.key").fingerprint == Gallery(FOLDER / "keyed.db").settings()["key"]


@pytest.mark.parametrize(("written", "error"), [(3, NewerFormat), (0, DamagedFile), ("1", DamagedFile)])
def test_a_preset_of_no_known_format_is_refused(tmp_path, written, error):
    manifest = shutil.copytree(FOLDER / "preset", tmp_path / "preset") / "preset.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format": written}))
    with pytest.raises(error):
        presets.Preset.load(manifest.parent)


def damaged(name, folder, place, noise, cut):
    content = bytearray((FOLDER / name).read_bytes())
    start = int(place * len(content))
    content[start : None if cut else start + len(noise)] = noise
    (folder / name).write_bytes(content)
    return folder / name


# Headers and directories lie at the two ends of a file.
places = st.floats(0, 1) | st.floats(0, 0.002) | st.floats(0.998, 1)
damage = given(places, st.binary(min_size=1, max_size=40), st.booleans())


@damage
def test_a_damaged_key_is_refused_or_is_still_the_same_key(tmp_path_factory, place, noise, cut):
    with suppress(InputError):
        key = Key.load(damaged("ksh.key", tmp_path_factory.getbasetemp(), place, noise, cut))
        assert key.fingerprint == Gallery(FOLDER / "ksh.db").settings()["key"]


@damage
def test_a_damaged_gallery_is_refused_in_one_line_or_still_turns_a_stranger_away(tmp_path_factory, place, noise, cut):
    gallery = Gallery(
        damaged("ksh.db", tmp_path_factory.getbasetemp(), place, noise, cut), Key.load(FOLDER / "ksh.key")
    )
    try:
        assert not any(candidate.match for candidate in gallery.identify(Bsif()(FOLDER / "stranger.jpg")))
    except InputError as error:
        assert "\n" not in str(error)
