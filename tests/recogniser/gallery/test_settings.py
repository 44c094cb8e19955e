"""What a gallery records of itself, and the error for each way in which that can be wrong."""

import shutil
import sqlite3
import threading
from contextlib import closing, contextmanager
from dataclasses import replace

import pytest

from sclera_keras import Gallery, InputError, errors, traits
from sclera_keras.protection.keys import Key
from sclera_keras.traits import Template
from sclera_keras.traits.periocular import PERIOCULAR_1, Skin
from tests.samples import STORED, sql, stored_eyes, texture


@pytest.fixture
def gallery(tmp_path):
    gallery = Gallery(tmp_path / "eyes.db")
    gallery.enroll("ann", texture(0), texture(0, 1), source={"filters": "here"})
    return gallery


@pytest.fixture(scope="module")
def keys():
    labelled = [(str(person), texture(person, number)) for person in range(9) for number in range(2)]
    return [Key.fit("ksh", labelled[start:]) for start in (0, 2)]


@contextmanager
def raises(code):
    with pytest.raises(InputError) as caught:
        yield
    assert caught.value.code == code and "\n" not in str(caught.value)


def test_a_new_gallery_names_its_template_version_and_each_rows_reader(gallery):
    gallery.enroll("bob", texture(1), source={"filters": "elsewhere"})
    assert gallery.settings() == {
        "trait": "periocular",
        "template_version": "bsif-histograms-1",
        "fingerprint": "filters",
        "filters": "here",
    }
    assert sql(gallery.path, "SELECT fingerprint FROM templates") == 3 * [("filters",)]
    assert sql(gallery.path, "PRAGMA user_version") == [(3,)]


@pytest.mark.parametrize(
    "damage",
    [
        "DELETE FROM settings WHERE name = 'trait'",
        "DELETE FROM settings WHERE name = 'template_version'",
        "DELETE FROM settings WHERE name = 'fingerprint'",
        "UPDATE settings SET value = 'null' WHERE name = 'fingerprint'",
        "UPDATE settings SET value = '7' WHERE name = 'filters'",
        "UPDATE settings SET value = '{' WHERE name = 'trait'",
        "INSERT INTO settings VALUES ('key', '\"0123\"')",
        "INSERT INTO settings VALUES ('protect', '\"ksh\"')",
        "INSERT INTO settings VALUES ('threshold', '15')",
        "INSERT INTO settings VALUES ('threshold', '[15]')",
        "INSERT INTO settings VALUES ('threshold', '[\"15\", 1]')",
        "INSERT INTO settings VALUES ('threshold', '[-Infinity, 1]')",
        "UPDATE summaries SET summary = substr(summary, 5) WHERE number = 2",
        "PRAGMA user_version = 0",
    ],
)
def test_a_damaged_gallery_decides_nothing(gallery, damage):
    sql(gallery.path, damage)
    with raises("damaged_file"):
        gallery.verify("ann", texture(0), threshold=0)
    with raises("damaged_file"):
        gallery.identify(texture(0), threshold=0)


@pytest.mark.parametrize(
    "change", ["PRAGMA user_version = 4", "UPDATE settings SET value = '\"v9\"' WHERE name = 'template_version'"]
)
def test_a_later_releases_gallery_is_left_alone(gallery, change):
    sql(gallery.path, change)
    before = gallery.path.read_bytes()
    with raises("newer_format"):
        gallery.enroll("bob", texture(1))
    with raises("newer_format"):
        gallery.rekey({"ann": [texture(0)]})
    assert gallery.path.read_bytes() == before


def test_each_mistake_has_its_code(gallery, keys, tmp_path):
    protected = Gallery.create(tmp_path / "protected.db", key=keys[0]).path
    (tmp_path / "empty.db").touch()
    mistakes = [
        ("unknown_id", lambda: gallery.verify("bob", texture(0))),
        ("unknown_id", lambda: gallery.check(eye_id="bob")),
        ("invalid_id", lambda: gallery.verify("", texture(0))),
        ("no_threshold", lambda: gallery.verify("ann", texture(0))),
        ("fingerprint_mismatch", lambda: gallery.check("other")),
        ("fingerprint_mismatch", lambda: gallery.enroll("bob", replace(texture(1), fingerprint="other"))),
        ("trait_mismatch", lambda: gallery.enroll("bob", stored_eyes()[0])),
        ("trait_mismatch", lambda: Gallery(gallery.path, trait="sclera").check()),
        ("gallery_exists", lambda: Gallery.create(gallery.path)),
        ("no_gallery", lambda: Gallery(tmp_path / "empty.db").ids()),
        ("no_gallery", lambda: Gallery(tmp_path / "missing.db").upgrade()),
        ("unexpected_key", lambda: Gallery(gallery.path, keys[0]).check()),
        ("missing_key", lambda: Gallery(protected).check()),
        ("wrong_key", lambda: Gallery(protected, keys[1]).check()),
        ("invalid_input", lambda: gallery.enroll("bob")),
        ("invalid_input", lambda: gallery.enroll("bob", "photograph.jpg")),
        ("invalid_input", lambda: gallery.verify("ann", "photograph.jpg")),
        ("invalid_input", lambda: Gallery.create(tmp_path / "bare.db").calibrate([("ann", "photograph.jpg")], 0.1)),
        ("invalid_input", lambda: Gallery.create(tmp_path / "new.db", "iris")),
    ]
    for code, mistake in mistakes:
        with raises(code):
            mistake()
    gallery.check("filters", "ann")
    assert gallery.ids() == {"ann": 2} and gallery.exists() and not Gallery(tmp_path / "empty.db").exists()


def test_a_gallery_that_stays_locked_is_unavailable(gallery, monkeypatch):
    monkeypatch.setattr("sclera_keras.recogniser.gallery.stores.sqlite.LOCK_TIMEOUT", 0)
    with closing(sqlite3.connect(gallery.path)) as other:
        other.execute("BEGIN IMMEDIATE")
        assert gallery.ids() == {"ann": 2}
        with raises("gallery_unavailable"):
            gallery.enroll("bob", texture(1))


def test_every_change_waits_for_another_writer(tmp_path):
    gallery = Gallery(shutil.copy(STORED / "format1" / "periocular.db", tmp_path))
    samples = [replace(texture(person), fingerprint=gallery.settings()["fingerprint"]) for person in range(24)]
    for change in [
        lambda: gallery.enroll("bob", samples[0], force=True),
        lambda: gallery.calibrate(zip(map(str, range(24)), samples, strict=True), far=0.2),
        lambda: gallery.remove("bob"),
        lambda: gallery.rekey({"007": samples[:1]}, force=True),
        gallery.upgrade,
    ]:
        with closing(sqlite3.connect(gallery.path, check_same_thread=False)) as other:
            other.execute("BEGIN IMMEDIATE")
            release = threading.Timer(0.2, other.rollback)
            release.start()
            change()
            release.join()
    assert (gallery.format(), gallery.ids()) == (3, {"007": 1})


def test_an_empty_file_becomes_a_private_gallery(tmp_path):
    (tmp_path / "eyes.db").touch(0o666)
    Gallery(tmp_path / "eyes.db").enroll("x" * 256, texture(0))
    Gallery(tmp_path / "new" / "folder" / "eyes.db").enroll("ann", texture(0))
    assert [path.stat().st_mode & 0o777 for path in tmp_path.rglob("*.db")] == [0o600, 0o600]


def test_a_rekey_that_lacks_photographs_names_a_few_ids(gallery):
    for person in range(7):
        gallery.enroll(str(person), texture(person))
    with pytest.raises(InputError, match=r"of '0', '1', '2', '3', '4' and 2 more$"):
        gallery.rekey({"ann": [texture(0)], "6": []})
    with pytest.raises(InputError, match=r"of '3', '4', '5', '6', 'ann'$"):
        gallery.rekey({name: [texture(0)] for name in "012"})


def test_rekeying_under_a_key_protects_a_plain_gallery_of_any_trait(tmp_path, keys):
    gallery = Gallery(tmp_path / "eyes.db", trait="sclera")
    gallery.enroll("ann", stored_eyes()[0])
    samples = {"ann": [texture(0), texture(0)], "stranger": [texture(1)]}
    with pytest.warns(errors.InputWarning, match="left out: 'stranger'"), raises("doubtful_enrolment"):
        gallery.rekey(samples, keys[0])
    gallery.rekey({"ann": samples["ann"]}, keys[0], force=True)
    assert gallery.ids() == {"ann": 1} and gallery.verify("ann", texture(0)).score == 1
    assert (gallery.settings()["protect"], gallery.settings()["key"]) == ("ksh", keys[0].fingerprint)
    assert sql(gallery.path, "PRAGMA freelist_count") == [(0,)]  # the file was rebuilt


class Coarse(Skin):
    """Takes the same samples as the periocular trait, and keeps less of them."""

    def encode(self, sample):
        return Template(super().encode(sample).summary[:400])


def test_a_new_version_goes_into_new_galleries_and_rekeyed_ones_alone(gallery, tmp_path, monkeypatch):
    monkeypatch.setattr(traits, "TRAITS", [*traits.TRAITS, Coarse(**vars(PERIOCULAR_1) | {"version": "coarse-1"})])
    new = Gallery(tmp_path / "new.db")
    for each in (gallery, new):
        each.enroll("bob", texture(1))
    lengths = "SELECT DISTINCT length(summary) FROM summaries"
    assert (sql(gallery.path, lengths), sql(new.path, lengths)) == ([(40_960,)], [(400,)])
    gallery.rekey({"ann": [texture(0)], "bob": [texture(1)]})
    assert gallery.settings()["template_version"] == "coarse-1" and sql(gallery.path, lengths) == [(400,)]


def test_two_traits_that_share_a_sample_type_are_told_apart_by_name(tmp_path, monkeypatch):
    monkeypatch.setattr(traits, "TRAITS", [*traits.TRAITS, Coarse(**vars(PERIOCULAR_1) | {"name": "coarse"})])
    Gallery(tmp_path / "named.db", trait="coarse").enroll("ann", texture(0))
    Gallery(tmp_path / "unnamed.db").enroll("ann", texture(0))
    assert [Gallery(tmp_path / f"{name}.db").settings()["trait"] for name in ("named", "unnamed")] == [
        "coarse",
        "periocular",
    ]
    assert Gallery(tmp_path / "named.db").verify("ann", texture(0), threshold=-1e-6)
    with pytest.raises(errors.TraitMismatch):
        Gallery(tmp_path / "named.db", trait="periocular").verify("ann", texture(0), threshold=0)
