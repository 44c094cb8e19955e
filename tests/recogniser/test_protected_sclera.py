import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

from experiments.benchmarks.pictures import footage
from sclera_keras import Gallery, Recogniser, errors
from sclera_keras.io import images
from sclera_keras.matching.code import level_pattern, other_ways_up
from sclera_keras.recogniser.gallery.stores import Row, transaction
from sclera_keras.traits import Template
from sclera_keras.traits.sclera.keys import keyed_key
from sclera_keras.traits.sclera.protected import under
from tests.samples import STORED, rows_of


@pytest.fixture
def door(tmp_path, shoot):
    door = Recogniser.create(tmp_path / "people.db", "sclera", protect="keyed", key=tmp_path / "first.key")
    for subject, name in enumerate(["ann", "bob"]):
        assert not door.enroll(name, shoot(subject).image).warnings
    return door


def matched(door, photograph):
    return [candidate.id for candidate in door.identify(photograph) if candidate.match]


def test_the_key_holds_a_secret_and_the_gallery_bits(door, tmp_path):
    key = np.load(tmp_path / "first.key")
    assert sorted(key) == ["header", "length", "secret"] and json.loads(str(key["header"]))["format"] == 2
    for row in rows_of(door.gallery.path):
        bits = np.unpackbits(np.frombuffer(row.template.summary + row.template.detail, np.uint8))
        assert len(bits) == 8 * 1280 and np.abs(bits.reshape(10, -1).mean(1) - 0.5).max() < 0.07
    assert key["secret"].tobytes() not in door.gallery.path.read_bytes()


def test_a_hidden_side_does_not_show_in_the_bits(robust, shoot):
    pattern = robust.describe(shoot(0).image).pattern * (np.arange(768) > 384).astype(np.uint8)
    bits = np.unpackbits(np.frombuffer(under(keyed_key()).of_pattern(pattern).summary, np.uint8)).reshape(2, -1)
    assert np.abs([*bits.mean(1), np.mean(bits[0] == bits[1])] - np.full(3, 0.5)).max() < 0.07


def test_owners_get_in_any_way_up_by_video_and_by_two_eyes_and_strangers_do_not(door, shoot, tmp_path):
    image = shoot(0, 1).image
    clip = footage.write_video(tmp_path / "clip.mp4", 3 * [image])
    for picture in (*footage.orientations(image).values(), clip, footage.two_eyes(image, shoot(2).image)):
        assert matched(door, picture) == ["ann"]
    assert not matched(door, shoot(2).image)
    assert door.verify("ann", image[:, ::-1]).threshold > door.verify("ann", image).threshold


def test_after_a_rekey_the_old_templates_match_nobody(door, photographs, robust, tmp_path):
    old = door.gallery.templates("ann")
    Recogniser(door.gallery.path).rekey(photographs, key=tmp_path / "second.key", old_key=tmp_path / "first.key")
    renewed = Recogniser(door.gallery.path, tmp_path / "second.key")
    assert renewed.verify("ann", photographs / "ann" / "1.jpg") and old[0].detail not in door.gallery.path.read_bytes()
    trait = under(renewed.gallery.key)
    assert trait.scores(trait.encode(robust.describe(photographs / "ann" / "0.jpg")), old) < 6
    with pytest.raises(errors.WrongKey):
        door.verify("ann", photographs / "ann" / "1.jpg")


def test_create_says_whether_the_key_is_new_and_takes_its_trait_from_an_old_one(run, tmp_path):
    protect = ["--protect", "keyed", "--key", tmp_path / "eyes.key", "--json"]
    first = run("gallery", "create", tmp_path / "1.db", "--trait", "sclera", *protect).json
    second = run("gallery", "create", tmp_path / "2.db", *protect).json
    assert (first["new_key"], second["new_key"], second["trait"], second["key"]) == (
        True,
        False,
        "sclera",
        first["key"],
    )
    refused = run("gallery", "create", tmp_path / "3.db", "--protect", "keyed", "--key", tmp_path / "new.key", status=2)
    assert "--fit" in refused.stderr


def test_a_plain_gallery_is_protected_by_a_rekey_once_it_has_the_format(run, tmp_path):
    gallery = shutil.copy(STORED / "format1" / "sclera.db", tmp_path)
    (tmp_path / "eyes" / "007").mkdir(parents=True)
    shutil.copy(STORED / "format1" / "own.jpg", tmp_path / "eyes" / "007")
    key = ["--key", tmp_path / "eyes.key"]
    rekey = ["gallery", "rekey", gallery, tmp_path / "eyes", "--protect", "keyed", *key]
    assert "upgrade it first" in run(*rekey, status=2).stderr and not key[1].exists()
    run("gallery", "upgrade", gallery)
    run(*rekey)
    run("verify", gallery, "007", STORED / "format1" / "own.jpg", *key)
    run("verify", gallery, "007", STORED / "readings1" / "bob_1.jpg", *key, status=1)


@pytest.fixture(scope="module")
def labelled(shoot, tmp_path_factory):
    folder = tmp_path_factory.mktemp("labelled")
    for subject, number in np.ndindex(6, 3):
        images.write_png(folder / f"eye{subject}" / f"{number}.png", shoot(subject, number).image)
    return folder


def test_evaluate_protection_measures_the_code_and_draws_what_a_key_holder_rebuilds(run, labelled, tmp_path):
    options = ["--trait", "sclera", "--enroll", 2, "--rebuilt", tmp_path / "rebuilt.png"]
    report = run("evaluate", "protection", labelled, *options, "--json").json
    plain, keyed = (report["measured"]["vessels"][scheme] for scheme in ("unprotected", "keyed"))
    assert plain["eer"] == keyed["eer"] == 0 and (keyed["genuine"], keyed["impostor"]) == (12, 60)
    assert keyed["old_against_new_eer"] == pytest.approx(0.5, abs=0.2) and report["published_on_cross_eyed"] == {}
    assert keyed["key_holder_names_the_eye"] == 1 and 0.8 < keyed["key_holder_rebuilds"] < 0.95
    assert images.read_image(tmp_path / "rebuilt.png").std() > 20


@pytest.mark.parametrize("is_protected", [False, True])
def test_the_owner_is_found_any_way_up_in_a_crowd_larger_than_the_shortlist(robust, shoot, tmp_path, is_protected):
    gallery = Gallery.create(tmp_path / "eyes.db", key=keyed_key() if is_protected else None)
    gallery.enroll("stranger", robust.describe(shoot(1).image))
    rng = np.random.default_rng(0)
    with transaction(gallery.path, write=True) as store:
        (stranger,) = store.templates("stranger")
        store.add_rows((Row(str(number), Template(rng.bytes(256), stranger.detail)) for number in range(2500)), 2500)
    gallery.enroll("ann", robust.describe(shoot(0).image))
    eye = robust.describe(shoot(0, 1).image)
    for pattern in (level_pattern(eye), *other_ways_up(level_pattern(eye))):
        best, *others = gallery.identify(replace(eye, pattern=pattern, tilt=0), top=60)
        assert (best.id, best.match) == ("ann", True) and len(others) == 59 and not any(each.match for each in others)
