import os
import shutil
from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from experiments.benchmarks import interruptions
from sclera_keras import Gallery
from sclera_keras.errors import DamagedFile, DoubtfulEnrolment, InputError, NoGallery, TraitMismatch, WrongKey
from sclera_keras.metrics.thresholds import Threshold
from sclera_keras.protection.sealing import SealingKey
from sclera_keras.recogniser.gallery.backups import restore
from sclera_keras.recogniser.gallery.sealing import seal_again
from sclera_keras.recogniser.gallery.stores import transaction
from sclera_keras.recogniser.gallery.stores.store import LoggedStore
from sclera_keras.recogniser.gallery.tokens import NamedTokens
from sclera_keras.recogniser.key_files import open_key
from tests.samples import STORED, sql, stored_eyes, texture

pytestmark = pytest.mark.filterwarnings("ignore:this gallery has no threshold")
OLD_KEY, KEY = SealingKey(bytes(32)), SealingKey(bytes(range(32)))


def filled(location, key=None, people=("ann", "bob")):
    gallery = Gallery(location, key)
    for number, name in enumerate(people):
        gallery.enroll(name, texture(number), texture(number, 1))
    return gallery


def rows_in(gallery):
    with gallery.opened() as store:
        return sorted(store.all_rows())


def refusal_of(gallery, backup, **choices):
    with pytest.raises(DoubtfulEnrolment, match="--force") as raised:
        restore(gallery, backup.path, **choices)
    return sorted((each.code, each.id) for each in raised.value.warnings)


def set_threshold(gallery, value):
    with gallery.opened(write=True) as store:
        store.update_settings({"threshold": Threshold(value, 1.0)})


def test_everybody_who_would_change_is_named_and_needs_force(new_location):
    gallery = filled(new_location(), KEY, ["same", "erased", "trimmed", "grown", "old name"])
    backup = gallery.copy_to(new_location())
    assert restore(gallery, backup.path) == []
    gallery.remove("erased")
    gallery.remove("trimmed", gallery.show("trimmed")[0].number)
    gallery.enroll("grown", texture(3, 2))
    gallery.rename("old name", "new name")
    gallery.enroll("newcomer", texture(9))
    today = rows_in(gallery)
    assert refusal_of(gallery, backup) == [
        ("lost", "newcomer"),
        ("renamed", "old name"),
        ("returns", "erased"),
        ("templates_lost", "grown"),
        ("templates_return", "trimmed"),
    ]
    assert rows_in(gallery) == today
    server = Gallery(gallery.path, KEY)
    assert server.identify(texture(9, 1), threshold=-1e9)[0].id == "newcomer"
    assert len(restore(gallery, backup.path, force=True)) == 5
    assert rows_in(gallery) == rows_in(backup)
    assert server.identify(texture(1, 2), threshold=-1e9)[0].id == "erased"


def test_an_id_that_changed_hands_is_told_from_one_whose_templates_were_replaced(tmp_path):
    ann, ann_again, bob, _ = stored_eyes()
    gallery = Gallery(tmp_path / "eyes.db")
    gallery.enroll("room 1", ann)
    backup = gallery.copy_to(tmp_path / "backup.db")
    gallery.enroll("room 1", ann_again, replace=True)
    assert refusal_of(gallery, backup) == [("templates_lost", "room 1"), ("templates_return", "room 1")]
    gallery.remove("room 1")
    gallery.enroll("room 1", bob)
    assert refusal_of(gallery, backup) == [("changes_hands", "room 1")]


holdings = st.dictionaries(st.sampled_from("abc"), st.sets(st.integers(0, 3), min_size=1))


@given(now=holdings, then=holdings)
def test_no_id_changes_without_being_named(tmp_path_factory, now, then):
    folder = tmp_path_factory.mktemp("galleries")
    gallery, backup = (Gallery.create(folder / name, "periocular") for name in ("eyes.db", "backup.db"))
    for each, people in [(gallery, now), (backup, then)]:
        for name, numbers in people.items():
            each.enroll(name, *map(texture, numbers))
    said = " ".join(each.message for each in restore(gallery, backup.path, force=True))
    assert {name for name in "abc" if repr(name) in said} == {name for name in "abc" if now.get(name) != then.get(name)}
    assert rows_in(gallery) == rows_in(backup)


@pytest.mark.parametrize("old_key", [None, OLD_KEY], ids=["plain", "old key"])
def test_todays_key_tokens_and_threshold_stay(new_location, old_key):
    gallery = filled(new_location(), old_key)
    stolen = NamedTokens(gallery).add("stolen", "admin")
    set_threshold(gallery, -9.0)
    backup = gallery.copy_to(new_location())
    NamedTokens(gallery).revoke("stolen")
    door = NamedTokens(gallery).add("door", "kiosk")
    set_threshold(gallery, -2.0)
    seal_again(gallery.path, old_key, KEY)
    gallery = Gallery(gallery.path, KEY)
    with pytest.raises(WrongKey):
        restore(Gallery(gallery.path), backup.path, force=True, backup_key=old_key)
    if old_key:
        with pytest.raises(WrongKey, match="--backup-key"):
            restore(gallery, backup.path, force=True)

    assert restore(gallery, backup.path, backup_key=old_key) == []
    assert rows_in(gallery) == rows_in(backup)
    assert gallery.threshold() == -2.0
    assert [bool(NamedTokens(gallery).find(each)) for each in (stolen, door)] == [False, True]
    with transaction(gallery.path) as store:
        assert not any(texture(0).features.tobytes()[:64] in row.template.summary for row in store.all_rows())


def test_a_missing_gallery_needs_force_and_comes_back_sealed_with_no_token(new_location):
    backup = filled(new_location())
    NamedTokens(backup).add("stolen", "admin")
    set_threshold(backup, -2.0)
    gallery = Gallery(new_location(), KEY)
    assert refusal_of(gallery, backup) == [("uncompared", None)]
    assert not gallery.exists()
    restore(gallery, backup.path, force=True)
    assert rows_in(gallery) == rows_in(backup)
    assert (gallery.settings()["protect"], gallery.threshold(), NamedTokens(gallery).list()) == ("sealed", -2.0, [])


def test_a_sealed_backup_is_not_unsealed_in_silence(tmp_path):
    backup = filled(tmp_path / "backup.db", KEY)
    restore(Gallery(tmp_path / "missing.db"), backup.path, force=True, backup_key=KEY)
    assert Gallery(tmp_path / "missing.db").settings()["key"] == KEY.fingerprint
    assert refusal_of(filled(tmp_path / "plain.db"), backup, backup_key=KEY) == [("unsealed", None)]


def test_one_altered_row_still_leaves_the_others_to_compare(new_location):
    gallery = filled(new_location(), KEY, ["ann", "bob", "cy"])
    backup = gallery.copy_to(new_location())
    gallery.remove("cy")
    token = NamedTokens(gallery).add("door", "kiosk")
    with transaction(gallery.path, write=True) as store:
        store.execute("UPDATE templates SET detail = ? WHERE number = 1", [b"altered"])
    assert refusal_of(gallery, backup) == [("damaged", "ann"), ("returns", "cy")]
    restore(gallery, backup.path, force=True)
    assert rows_in(gallery) == rows_in(backup)
    assert NamedTokens(gallery).find(token)


def test_tokens_that_were_changed_without_the_key_are_not_signed_by_a_restore(new_location):
    gallery = filled(new_location(), KEY)
    backup = gallery.copy_to(new_location())
    with transaction(gallery.path, write=True) as store:
        store.update_settings({"tokens": {"00": {"name": "forged", "role": "admin", "created_at": ""}}})
    assert refusal_of(gallery, backup) == [("uncompared", None)]
    restore(gallery, backup.path, force=True)
    assert (rows_in(gallery), NamedTokens(gallery).list()) == (rows_in(backup), [])


@pytest.mark.parametrize("start", [0, 8192], ids=["all", "all but the settings"])
def test_a_ruined_file_is_replaced_and_kept_aside(tmp_path, start):
    gallery = filled(tmp_path / "eyes.db", KEY)
    backup = gallery.copy_to(tmp_path / "backup.db")
    whole = gallery.path.read_bytes()
    gallery.path.write_bytes(ruined := whole[:start].ljust(len(whole), b"?"))
    assert refusal_of(gallery, backup) == [("uncompared", None)]
    assert gallery.path.read_bytes() == ruined
    restore(gallery, backup.path, force=True)
    assert rows_in(gallery) == rows_in(backup)
    (aside,) = set(tmp_path.iterdir()) - {gallery.path, backup.path}
    assert aside.read_bytes() == ruined
    assert os.name == "nt" or not any(file.stat().st_mode & 0o077 for file in tmp_path.iterdir())


@pytest.mark.parametrize(
    ("key", "statement"),
    [
        (KEY, "UPDATE templates SET id = 'eve' WHERE number = 4"),
        (None, "DELETE FROM summaries WHERE number = 4"),
        (None, "UPDATE summaries SET summary = x'00' WHERE number = 4"),
        (None, "DELETE FROM templates WHERE id = 'bob'"),
    ],
)
def test_a_damaged_backup_changes_nothing_even_by_force(tmp_path, key, statement):
    gallery = filled(tmp_path / "eyes.db", key)
    backup = gallery.copy_to(tmp_path / "backup.db")
    sql(backup.path, statement)
    before = gallery.path.read_bytes()
    with pytest.raises(DamagedFile, match=r"backup\.db"):
        restore(gallery, backup.path, force=True)
    assert gallery.path.read_bytes() == before


def test_the_wrong_backup_changes_nothing_even_by_force(tmp_path):
    gallery = filled(tmp_path / "eyes.db")
    before = gallery.path.read_bytes()
    (tmp_path / "link.db").symlink_to(gallery.path)
    for backup, error in [
        (tmp_path / "typo.db", NoGallery),
        (tmp_path / "link.db", InputError),
        (Path(__file__), DamagedFile),
        (STORED / "format2" / "sclera.db", TraitMismatch),
        (STORED / "format2" / "keyed.db", WrongKey),
    ]:
        with pytest.raises(error):
            restore(gallery, backup, force=True)
    assert gallery.path.read_bytes() == before


def test_hashes_go_back_only_under_their_own_key(tmp_path):
    backup = STORED / "format1" / "keyed.db"
    gallery = Gallery(shutil.copy(backup, tmp_path), open_key(backup.with_suffix(".key")))
    before = rows_in(gallery)
    gallery.remove(before[0].id)
    restore(gallery, backup, force=True)
    assert rows_in(gallery) == before
    for other in (STORED / "format1" / "ksh.db", filled(tmp_path / "plain.db").path):
        with pytest.raises(WrongKey, match="hashes"):
            restore(gallery, other, force=True)


def test_a_backup_of_another_preset_brings_its_own_threshold(tmp_path):
    gallery, backup = filled(tmp_path / "eyes.db"), Gallery(tmp_path / "backup.db")
    backup.enroll("ann", replace(texture(0), fingerprint="other filters"))
    set_threshold(gallery, -2.0)
    set_threshold(backup, -5.0)
    assert ("other_preset", None) in refusal_of(gallery, backup)
    restore(gallery, backup.path, force=True)
    assert (gallery.settings()["fingerprint"], gallery.threshold()) == ("other filters", -5.0)


def test_a_backup_does_not_set_a_first_threshold_in_silence(tmp_path):
    gallery = filled(tmp_path / "eyes.db")
    backup = gallery.copy_to(tmp_path / "backup.db")
    set_threshold(backup, -5.0)
    assert refusal_of(gallery, backup) == [("threshold", None)]


def test_a_restore_that_fails_half_way_leaves_everything(new_location, monkeypatch):
    gallery, backup = filled(new_location(), KEY), filled(new_location(), people=["cy"])
    before = rows_in(gallery)
    monkeypatch.setattr(LoggedStore, "add_rows", Mock(side_effect=MemoryError))
    with pytest.raises(MemoryError):
        restore(gallery, backup.path, force=True)
    assert rows_in(gallery) == before


@pytest.mark.skipif(os.name == "nt", reason="it forks")
@pytest.mark.parametrize("operation", interruptions.OPERATIONS)
def test_kills_lose_nothing(tmp_path, operation):
    assert "3 inside a write" in interruptions.interrupt(operation, str(tmp_path / "eyes.db"), 3)


@pytest.mark.skipif(os.name == "nt", reason="it forks")
def test_a_killed_restore_loses_nothing_in_postgres(postgres):
    assert "2 inside a write" in interruptions.interrupt("restore", postgres.new_database(), 2)
