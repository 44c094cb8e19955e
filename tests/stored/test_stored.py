"""What users stored under a released format opens whole, and decides as it did."""

import json
import shutil
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sclera_keras import Gallery, InputError, Pipeline
from sclera_keras.protection.bsif import Bsif
from sclera_keras.protection.keys import Key

FOLDER = Path(__file__).parent / "format1"
EXPECTED = json.loads((FOLDER / "expected.json").read_bytes())


@pytest.mark.parametrize("name", ["sclera", "both", "periocular", "ksh", "keyed"])
def test_a_stored_gallery_gives_the_same_decisions(run, tmp_path, name):
    gallery = shutil.copy(FOLDER / f"{name}.db", tmp_path)
    key = ["--key", FOLDER / f"{name}.key"] if name in ("ksh", "keyed") else []
    for probe, status in {"own.jpg": 0, "stranger.jpg": 1}.items():
        decision, before = (
            run("verify", gallery, "007", FOLDER / probe, *key, "--json", status=status).json,
            EXPECTED[name][probe],
        )
        assert decision["threshold"] == before["threshold"]
        # Another processor's rounding can move a few vessel matches.
        tolerance = {"rel": 0.15, "abs": 5} if name in ("sclera", "both") else {"abs": 0.01}
        assert decision["score"] == pytest.approx(before["score"], **tolerance)


def test_a_stored_preset_gives_the_same_fingerprint_and_descriptor():
    eye = Pipeline.from_preset(FOLDER / "preset").describe(FOLDER / "own.jpg")
    assert eye.fingerprint == EXPECTED["preset"]["fingerprint"]
    assert eye.descriptor[:8].tolist() == pytest.approx(EXPECTED["preset"]["descriptor"], abs=1e-3)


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
