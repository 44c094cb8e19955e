"""A rekey gives no ID to another person, and loses nothing in silence."""

import shutil
from dataclasses import replace

import pytest

from sclera_keras import Gallery, InputError, Recogniser, errors
from sclera_keras.protection.keys import Key
from sclera_keras.traits.sclera.keys import keyed_key
from tests.samples import STORED, rows_of, sql, stored_eyes, texture


@pytest.fixture
def folder(tmp_path, photographs):
    """Fills a new folder: each name is a sub-folder, and each value the photographs to put in it, such as "ann0"."""

    def folder(**contents):
        root = tmp_path / "photographs"
        shutil.rmtree(root, ignore_errors=True)
        for name, shots in contents.items():
            (root / name).mkdir(parents=True)
            for shot in shots.split():
                shutil.copy(photographs / shot[:-1] / f"{shot[-1]}.jpg", root / name / f"{shot}.jpg")
        return root

    return folder


def filled(tmp_path, photographs, robust, key=None):
    door = Recogniser(tmp_path / "people.db", key, pipeline=robust)
    for name in ("ann", "bob"):
        door.enroll(name, photographs / name / "0.jpg")
    return door


@pytest.fixture
def door(tmp_path, photographs, robust):
    return filled(tmp_path, photographs, robust)


@pytest.mark.parametrize("is_protected", [False, True])
@pytest.mark.parametrize(
    ("contents", "named"),
    [({"ann": "bob1", "bob": "ann1"}, r"bob1\.jpg.*ann1\.jpg"), ({"ann": "ann1 cy1", "bob": "bob1"}, r"cy1\.jpg and")],
    ids=["swapped", "one misfiled"],
)
def test_wrong_folders_change_nothing(tmp_path, photographs, robust, folder, is_protected, contents, named):
    door = filled(tmp_path, photographs, robust, keyed_key() if is_protected else None)
    before = rows_of(door.gallery.path)
    with pytest.raises(errors.DoubtfulEnrolment, match=named):
        door.rekey(folder(**contents), protect="keyed", key=tmp_path / "new.key")
    assert rows_of(door.gallery.path) == before
    assert not (tmp_path / "new.key").exists()


def test_under_another_preset_the_old_one_checks_who_is_who(door, run, folder, photographs):
    rekey = ["gallery", "rekey", door.gallery.path, "--preset", "segnet"]
    assert "no match" in run(*rekey, folder(ann="bob1", bob="ann1"), status=2).stderr
    run(*rekey, folder(ann="ann1", bob="bob1"))
    run("verify", door.gallery.path, "ann", photographs / "ann" / "2.jpg")


def test_templates_whose_preset_is_gone_are_replaced_only_by_force(tmp_path, run, folder):
    gallery = Gallery(tmp_path / "eyes.db")
    gallery.enroll("ann", replace(stored_eyes()[0], fingerprint="0123"), source={"preset": str(tmp_path / "gone")})
    assert "not at hand" in run("gallery", "rekey", gallery.path, folder(ann="ann0"), status=2).stderr
    run("gallery", "rekey", gallery.path, folder(ann="ann0"), "--force")
    assert gallery.settings()["preset"] == "robust"


def test_an_eye_is_not_lost_and_a_sub_folder_is_read_as_enroll_reads_it(door, folder, photographs):
    door.enroll("ann", photographs / "cy" / "0.jpg", force=True)  # as her other eye
    with pytest.raises(errors.DoubtfulEnrolment, match="1 of the 2 templates of 'ann'"):
        door.rekey(folder(ann="ann1", bob="bob1"))
    door.rekey(folder(**{"ann": "ann1", "ann/right": "cy1", "bob": "bob1"}))
    assert door.verify("ann", photographs / "cy" / "2.jpg")


def test_a_folder_that_is_no_id_and_an_id_with_fewer_templates_are_named(door, run, folder, photographs):
    door.enroll("ann", photographs / "ann" / "1.jpg")
    done = run("gallery", "rekey", door.gallery.path, folder(ann="ann2", bob="bob1", Bobb="bob2"))
    assert "has the name: Bobb" in done.stderr
    assert "'ann' (1 in place of 2)" in done.stderr


@pytest.mark.parametrize("force", [False, True])
@pytest.mark.parametrize("name", ["ann", "cy"])
def test_an_enrolment_that_is_confirmed_during_a_rekey_is_kept(door, folder, photographs, robust, name, force):
    def enrolling(items, total, doing):
        Recogniser(door.gallery.path, pipeline=robust).enroll(name, photographs / name / "2.jpg")
        return items

    with pytest.raises(errors.GalleryUnavailable, match="meanwhile"):
        door.rekey(folder(ann="ann1", bob="bob1"), force=force, progress=enrolling)
    assert sum(door.gallery.ids().values()) == 3


def test_protecting_a_gallery_keeps_its_trait_and_a_new_key_takes_the_old_one_or_force(door, run, folder, tmp_path):
    rekey = ["gallery", "rekey", door.gallery.path, folder(ann="ann1", bob="bob1"), "--json", "--key"]
    first, second, third = (tmp_path / f"{number}.key" for number in range(3))
    assert run(*rekey, first, "--protect", "keyed").json["trait"] == "sclera"
    assert "--old-key" in run(*rekey, second, status=2).stderr
    assert not run(*rekey, second, "--old-key", first).stderr
    assert "wrong key" in run(*rekey, third, "--old-key", first, status=2).stderr
    assert "nothing checked" in run(*rekey, third, "--force").stderr


def test_the_skins_lenient_limit_does_not_let_ids_change_hands(tmp_path):
    old, new = (Key.fit("keyed", [(str(n // 2), texture(n // 2, n)) for n in range(18)]) for _ in range(2))
    gallery = Gallery(tmp_path / "eyes.db", replace(old, threshold=old.threshold._replace(value=0.7, per_decade=0.15)))
    for person in (20, 21):
        gallery.enroll(str(person), texture(person))
    with pytest.raises(errors.DoubtfulEnrolment):
        gallery.rekey({"20": [texture(21, 1)], "21": [texture(20, 1)]}, new)
    gallery.rekey({"20": [texture(20, 1)], "21": [texture(21, 1)]}, new)


@pytest.mark.parametrize(("calibrated", "under_key"), [(22, 9 + 2 * 0.95), (12, 9)])
def test_a_rekey_never_loosens_a_calibrated_threshold(tmp_path, calibrated, under_key):
    gallery, (ann, again, *_) = Gallery(tmp_path / "eyes.db"), stored_eyes()
    gallery.enroll("ann", ann)
    sql(gallery.path, "INSERT INTO settings VALUES ('threshold', ?)", f"[{calibrated}, 3.5]")
    gallery.rekey({"ann": [again]})
    assert gallery.threshold() == calibrated
    with pytest.warns(errors.InputWarning, match="calibrate again"):
        gallery.rekey({"ann": [again]}, keyed_key())
    assert gallery.threshold() == pytest.approx(under_key)


def test_a_calibration_for_an_older_template_version_is_carried_in_steps(tmp_path):
    gallery, (ann, again, *_) = Gallery.create(tmp_path / "eyes.db"), stored_eyes()
    sql(gallery.path, "UPDATE settings SET value = ? WHERE name = 'template_version'", '"vessel-features-3"')
    gallery.enroll("ann", ann)
    sql(gallery.path, "INSERT INTO settings VALUES ('threshold', ?)", f"[{gallery.threshold() + 7}, 3.5]")
    with pytest.warns(errors.InputWarning, match="calibrate again"):
        gallery.rekey({"ann": [again]})
    assert gallery.threshold() == pytest.approx(15 + 7)


def test_no_sclera_gallery_is_made_under_ksh_and_a_stored_one_takes_no_new_id_until_it_is_rekeyed(
    door, tmp_path, folder
):
    key = STORED / "release2" / "sclera-ksh.key"
    stored = Recogniser(shutil.copy(key.with_suffix(".db"), tmp_path), key)
    new, own, stranger = tmp_path / "new.db", STORED / "format1" / "own.jpg", STORED / "format1" / "stranger.jpg"
    eyes = folder(ann="ann1", bob="bob1")
    for mistake in [
        lambda: Recogniser.create(new, "sclera", protect="ksh", key=tmp_path / "new.key", fit=eyes),
        lambda: Recogniser.create(new, protect="ksh", key=key),
        lambda: Recogniser(new, key).enroll("ann", own),
        lambda: door.rekey(eyes, protect="ksh", key=tmp_path / "new.key"),
        lambda: stored.enroll("bob", stranger, force=True),
    ]:
        with pytest.raises(InputError, match="use --protect keyed"):
            mistake()
    assert not list(tmp_path.glob("new*"))

    shutil.copy(own, folder(**{"007": ""}) / "007")
    stored.rekey(eyes, protect="keyed", key=tmp_path / "new.key", force=True)
    assert stored.enroll("bob", stranger)
