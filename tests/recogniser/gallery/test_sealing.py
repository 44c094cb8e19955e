"""A sealed gallery decides as a plain one, shows nothing without its key, and notices what was changed without it."""

import hashlib
import hmac
import json
import os
import shutil
import subprocess
import sys
import zlib
from dataclasses import replace

import numpy as np
import pytest
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from hypothesis import given
from hypothesis import strategies as st

from sclera_keras import Gallery, InputError, Recogniser, errors
from sclera_keras.protection.keys import Key
from sclera_keras.protection.sealing import SealingKey
from sclera_keras.recogniser.gallery.stores import transaction
from sclera_keras.recogniser.gallery.tokens import NamedTokens
from sclera_keras.traits import Template
from sclera_keras.traits.fused import Both
from sclera_keras.traits.sclera.keys import keyed_key
from tests.killing import killing
from tests.samples import STORED, rows_of, sql, stored_eyes, texture

KEY, NEXT_KEY = (SealingKey(bytes([number]) * 32) for number in (1, 2))


def filled(location, key=KEY):
    gallery = Gallery.create(location, "periocular", key)
    gallery.enroll("ann", texture(0))
    gallery.enroll("bob", texture(1))
    with gallery.opened(write=True) as store:
        store.update_settings({"threshold": [-1.0, 0.0]})
    NamedTokens(gallery).add("door", "kiosk")
    return gallery


def everything(gallery):
    """Under any key, this is all the same."""
    with gallery.opened() as store:
        settings = {name: value for name, value in store.settings().items() if name not in ("protect", "key")}
        return settings, {number: row for batch in store.batches() for number, row in batch.items()}


def code_of(call, *arguments, **options):
    with pytest.raises(InputError) as caught:
        call(*arguments, **options)
    return caught.value.code


def reseal(path, key, old_key=None, protect="sealed"):
    recogniser = Recogniser(path)
    recogniser.rekey(protect=protect, key=key, old_key=old_key)
    return recogniser.gallery


@pytest.mark.parametrize("trait", ["sclera", "periocular", "both"])
def test_every_trait_decides_as_it_does_in_a_plain_gallery_and_leaves_nothing_readable(tmp_path, trait):
    skins = [texture(number // 2, number) for number in range(4)]
    samples = {"sclera": stored_eyes(), "periocular": skins, "both": list(map(Both, stored_eyes(), skins))}[trait]
    plain, sealed = (Gallery.create(tmp_path / f"{key is None}.db", trait, key) for key in (None, KEY))
    answers = []
    for gallery in (plain, sealed):
        gallery.enroll("ann", samples[0])
        gallery.enroll("bob", samples[2])
        answers.append([gallery.verify("ann", samples[1], 0), *gallery.identify(samples[3], threshold=0)])
    assert answers[0] == answers[1]
    summary, detail, _ = plain.templates("ann")[0]
    for trace in filter(None, [summary[-24:], detail[-24:]]):
        assert trace in plain.path.read_bytes()
        assert trace not in sealed.path.read_bytes()
    assert KEY.secret not in sealed.path.read_bytes()


def test_the_stored_bytes_are_as_the_manual_says(tmp_path):
    path = filled(tmp_path / "eyes.db").path
    settings = {name: json.loads(value) for name, value in sql(path, "SELECT * FROM settings")}
    salt, signature = settings.pop("seal").split(":")
    rows_key, settings_key = (
        hashlib.shake_256(hmac.digest(KEY.secret, f"sealed {part} {salt}".encode(), "sha256")).digest(32)
        for part in ("rows", "settings")
    )
    assert hmac.digest(settings_key, json.dumps(settings, sort_keys=True).encode(), "sha256").hex() == signature
    columns = "summary, detail, number, id, fingerprint, enrolled_at, side"
    summary, detail, *facts = sql(
        path, f"SELECT {columns} FROM templates NATURAL JOIN summaries NATURAL JOIN enrolments"
    )[1]
    owner = hashlib.sha256(b"bob").digest()[:8]
    assert AESGCM(rows_key).decrypt(summary[4:16], summary[16:], b"2") == owner + texture(1).features.tobytes()
    assert AESGCM(rows_key).decrypt(detail[4:16], detail[16:], summary[:16] + json.dumps(facts).encode()) == b""


def test_without_its_key_it_lists_erases_and_copies_and_does_nothing_else(new_location):
    gallery = filled(new_location())
    before = everything(gallery)
    bare = Gallery(gallery.path)
    for call in [
        lambda each: each.verify("ann", texture(0)),
        lambda each: each.identify(texture(0)),
        lambda each: each.enroll("cy", texture(2)),
        lambda each: each.rename("ann", "anne"),
        lambda each: each.export("ann"),
        lambda each: each.templates("ann"),
        lambda each: NamedTokens(each).add("mine", "admin"),
        lambda each: NamedTokens(each).revoke("door"),
    ]:
        assert code_of(call, bare) == "missing_key"
        assert code_of(call, Gallery(gallery.path, NEXT_KEY)) == "wrong_key"
        assert code_of(call, Gallery(gallery.path, keyed_key())) == "wrong_key"
    assert everything(gallery) == before
    assert (bare.ids(), bare.upgrade(), bare.remove("ann")) == ({"ann": 1, "bob": 1}, 3, 1)
    copy = Gallery(bare.copy_to(new_location()).path, KEY)
    assert everything(copy) == everything(gallery)
    assert [each[::2] for each in copy.identify(texture(1, 1))] == [("bob", True)]
    assert code_of(Gallery(filled(new_location(), None).path, KEY).check) == "unexpected_key"


CHANGED_ROWS = [
    "UPDATE templates SET id = 'bob'{} WHERE number = 1",
    "UPDATE summaries SET summary = (SELECT summary FROM summaries WHERE number = 1)",
    "UPDATE templates SET detail = (SELECT detail FROM templates WHERE number = 1)",
    "UPDATE templates SET detail = ''",
    "UPDATE templates SET fingerprint = 'other'",
    "UPDATE enrolments SET enrolled_at = '2001-01-01T00:00:00Z'",
    "UPDATE enrolments SET side = 'left'",
    "DELETE FROM enrolments",
]
CHANGED_SETTINGS = [
    "UPDATE settings SET value = '[-99.0, 0.0]' WHERE name = 'threshold'",
    "UPDATE settings SET value = replace(value, 'kiosk', 'admin') WHERE name = 'tokens'",
    "UPDATE settings SET value = '\"keyed\"' WHERE name = 'protect'",
    "UPDATE settings SET value = '\"0123\"' WHERE name = 'key'",
    "UPDATE settings SET value = '[7]' WHERE name = 'seal'",
    "UPDATE settings SET value = '\"\\ud800:\"' WHERE name = 'seal'",
    "INSERT INTO settings VALUES ('filters', '\"elsewhere\"')",
    "DELETE FROM settings WHERE name = 'threshold'",
    "DELETE FROM settings WHERE name = 'seal'",
    "DELETE FROM settings WHERE name IN ('protect', 'key')",
    "DELETE FROM settings WHERE name IN ('protect', 'key', 'seal')",
    "DELETE FROM settings",
]


def test_whatever_is_changed_without_the_key_is_refused_as_damaged(new_location):
    original = filled(new_location())
    is_file = isinstance(original.path, os.PathLike)
    bucket = f", bucket = {zlib.crc32(b'bob') % 2**14}" if is_file else ""
    earlier_format = "PRAGMA user_version = 2" if is_file else "UPDATE format SET version = 2"
    changes = [*CHANGED_ROWS, *CHANGED_SETTINGS, earlier_format]
    for change in changes if is_file else changes[::5]:  # each new database takes a while
        gallery = original.copy_to(new_location())
        assert gallery.identify(texture(1))  # its index is warm
        with transaction(gallery.path, write=True) as store:
            store.execute(change.format(bucket).replace("= ''", "= x''" if is_file else "= ''"))
        calls = [
            lambda each: each.verify("bob", texture(0)),
            lambda each: each.identify(texture(0)),
            lambda each: each.export("bob"),
            lambda each: each.rename("bob", "rob"),
            lambda each: reseal(each.path, NEXT_KEY, KEY),
        ]
        if change not in CHANGED_ROWS:  # and no later change signs it
            calls += [lambda each: NamedTokens(each).find("any"), lambda each: NamedTokens(each).add("new", "admin")]
        assert [code_of(call, gallery) for call in calls] == ["damaged_file"] * len(calls), change


@pytest.mark.parametrize("is_warm", [False, True])
def test_a_search_refuses_a_count_of_ids_that_would_lower_its_threshold(tmp_path, is_warm):
    gallery = filled(tmp_path / "eyes.db")
    assert gallery.identify(texture(0))
    sql(gallery.path, "UPDATE changes SET ids = 1")
    assert code_of((gallery if is_warm else Gallery(gallery.path, KEY)).identify, texture(0)) == "damaged_file"


def test_a_row_from_another_gallery_under_the_same_key_is_refused_and_can_be_removed(tmp_path):
    gallery, other = filled(tmp_path / "eyes.db"), filled(tmp_path / "other.db")
    for table, columns in [("summaries", "summary"), ("templates", "detail"), ("enrolments", "enrolled_at")]:
        (value,) = sql(other.path, f"SELECT {columns} FROM {table} WHERE number = 2")[0]
        sql(gallery.path, f"UPDATE {table} SET {columns} = ? WHERE number = 2", value)
    with pytest.raises(errors.DamagedFile, match="template 2, under 'bob'"):
        gallery.identify(texture(0))
    assert gallery.verify("ann", texture(0, 1))
    gallery.remove("bob", 2)
    assert gallery.identify(texture(0, 1))


@given(st.sampled_from([("summaries", "summary"), ("templates", "detail")]), st.floats(0, 0.999), st.integers(0, 8))
def test_any_flipped_bit_or_cut_is_noticed(tmp_path_factory, where, place, bit):
    table, column = where
    gallery = Gallery(shutil.copy(STORED / "format3" / "sealed.db", tmp_path_factory.getbasetemp()))
    gallery.key = Key.load(STORED / "format3" / "sealed.key")
    value = bytearray(sql(gallery.path, f"SELECT {column} FROM {table}")[0][0])
    at = int(place**4 * len(value))
    value[at:] = bytes([value[at] ^ 1 << bit]) + value[at + 1 :] if bit < 8 else b""
    sql(gallery.path, f"UPDATE {table} SET {column} = ?", bytes(value))
    assert code_of(gallery.templates, "007") == "damaged_file"


def test_sealing_and_a_new_key_need_no_photograph_and_keep_everything(new_location, tmp_path, monkeypatch):
    monkeypatch.setattr("sclera_keras.recogniser.gallery.stores.store.BATCH", 2)
    running = filled(new_location(), None)
    for person in range(2, 7):
        running.enroll(str(person), texture(person))
    running.remove("3")
    before = everything(running)
    old_key = None
    for key in (tmp_path / "first.key", tmp_path / "second.key"):
        assert running.identify(texture(1, 1))
        reseal(running.path, key, old_key, None if old_key else "sealed")
        with pytest.warns(errors.InputWarning, match="under that key already"):
            sealed = reseal(running.path, key, old_key)
        assert key.stat().st_mode & 0o777 == 0o600
        assert sealed.key == Key.load(key)
        assert everything(sealed) == before
        assert code_of(running.identify, texture(1, 1)) == ("wrong_key" if old_key else "missing_key")
        running, old_key = sealed, key
    assert running.enroll("cy", texture(7)) == 1
    assert (running.show("cy")[0].number, running.id_count()) == (8, 7)


@pytest.mark.parametrize("source", ["format1", "format2", "format3"])
def test_no_old_bytes_stay_in_the_folder_and_the_file_does_not_double(tmp_path, source):
    rng = np.random.default_rng(0)
    gallery = Gallery(shutil.copy(STORED / source / "periocular.db", tmp_path))
    with gallery.opened(write=True) as store:
        for number in range(900):
            store.add(str(number), [Template(rng.bytes(40), rng.bytes(rng.choice([40, 400, 9000])))])
    size = gallery.path.stat().st_size
    for key, old_key in [(KEY, None), (NEXT_KEY, KEY)]:
        parts = [part for row in rows_of(gallery.path)[1:] for part in row.template[:2]]
        traces = {part[place] for part in parts for place in (np.s_[8:16], np.s_[-8:])}

        def found(traces=traces):
            content = b"".join(path.read_bytes() for path in tmp_path.iterdir())
            words = np.ndarray(len(content) - 7, np.uint64, content, strides=1)
            sought = np.frombuffer(b"".join(traces), np.uint64)
            return np.isin(sought, words[np.isin(words % 2**20, sought % 2**20, kind="table")]).mean()

        assert found() > 0.99
        assert reseal(gallery.path, key, old_key).id_count() == 901
        assert found() == 0
    assert gallery.path.stat().st_size < 1.3 * size


def test_a_rekey_that_cannot_be_done_changes_nothing_and_writes_no_key(tmp_path):
    plain, sealed = filled(tmp_path / "plain.db", None).path, filled(tmp_path / "sealed.db").path
    hashed = Gallery.create(tmp_path / "keyed.db", key=keyed_key()).path
    (tmp_path / "notes.txt").write_text("no key")
    new = tmp_path / "new.key"
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for message, *arguments in [
        ("give --protect sealed", plain, new, None, None),
        ("give --protect sealed", plain, new, None, "keyed"),
        ("give --protect sealed", sealed, new, KEY, "keyed"),
        ("unknown scheme", plain, new, None, "seeled"),
        ("takes a new key file", plain, None),
        ("not a key file", plain, tmp_path / "notes.txt"),
        ("not a key file", plain, plain),
        ("scheme is keyed", plain, keyed_key()),
        ("takes no key", plain, new, KEY),
        ("--old-key", sealed, new),
        ("wrong key", sealed, new, NEXT_KEY),
        ("under a new key", sealed, KEY, KEY),
        ("sub-folder of photographs", hashed, new),
        ("no such gallery", tmp_path / "missing.db", new),
    ]:
        with pytest.raises(InputError, match=message):
            reseal(*arguments)
    for message, options in [("--fit", {"fit": tmp_path}), ("unknown trait", {"trait": "iris"})]:
        with pytest.raises(InputError, match=message):
            Recogniser.create(tmp_path / "new.db", protect="sealed", key=new, **options)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


KILLED_REKEYS = killing(
    "Recogniser",
    'Recogniser(gallery).rekey(protect="sealed", key=f"{original}.{fatal}.key", old_key=sys.argv[2] or None)',
    step=3,
    suffix=".db",
)


@pytest.mark.skipif(sys.platform == "win32", reason="it forks")
@pytest.mark.filterwarnings("ignore:the gallery is sealed under that key")
@pytest.mark.parametrize("old_key", [None, KEY], ids=["plain", "sealed"])
def test_after_a_kill_at_any_point_one_key_opens_everything_and_a_retry_finishes(tmp_path, old_key):
    original = filled(tmp_path / "eyes", old_key)
    KEY.save(tmp_path / "old.key")
    arguments = [original.path, tmp_path / "old.key" if old_key else ""]
    subprocess.run([sys.executable, "-c", KILLED_REKEYS, *arguments], check=True, timeout=600)
    assert list(tmp_path.glob("*-journal")), "no kill fell in the middle"
    for path in tmp_path.glob("*.db"):
        key = path.with_suffix(".key")
        is_done = Gallery(path).settings() != original.settings()
        assert everything(Gallery(path, Key.load(key) if is_done else old_key)) == everything(original)
        assert everything(reseal(path, key, old_key)) == everything(original)


def test_photographs_take_a_gallery_to_and_from_sealed_with_its_tokens_and_dates(new_location, monkeypatch):
    ann, ann_again, bob, _ = (replace(eye, side="left") for eye in stored_eyes())
    gallery = Gallery(new_location())
    for day, (name, eye) in enumerate([("ann", ann), ("ann", ann_again), ("bob", bob)], start=1):
        monkeypatch.setattr(
            "sclera_keras.recogniser.gallery.people.timestamp", lambda day=day: f"2020-01-0{day}T00:00:00Z"
        )
        gallery.enroll(name, eye)
    token = NamedTokens(gallery).add("door", "kiosk")
    for key in (KEY, keyed_key(), NEXT_KEY, KEY):
        gallery.rekey({"ann": [ann_again, ann], "bob": [stored_eyes()[3]]}, key)
        fresh = Gallery(gallery.path, key)
        assert fresh.settings()["protect"] == key.scheme
        assert [(each.enrolled_at[9], each.side) for each in fresh.show("ann")] == [("2", "left"), ("1", "left")]
        assert fresh.show("bob")[0].enrolled_at[9] == "3"
        assert NamedTokens(fresh).find(token).name == "door"
        assert fresh.verify("bob", bob)


def test_a_wipe_that_a_rekey_left_unfinished_is_finished_by_the_same_call(tmp_path, monkeypatch):
    gallery = filled(tmp_path / "eyes.db")
    samples = {"ann": [texture(0)], "bob": [texture(1)]}
    with monkeypatch.context() as patch:
        patch.setattr("sclera_keras.recogniser.gallery.stores.sqlite._rebuild", lambda connection, path: None)
        Gallery(gallery.path, KEY).rekey(samples, NEXT_KEY)
    assert "unwiped" in Gallery(gallery.path, NEXT_KEY).settings()
    gallery.rekey(samples, NEXT_KEY)
    assert "unwiped" not in gallery.settings()
    assert gallery.verify("ann", texture(0, 1))


def test_hashed_skin_that_becomes_sealed_is_told_to_calibrate(tmp_path):
    gallery = Gallery(tmp_path / "eyes.db", Key.fit("ksh", [(str(n // 2), texture(n // 2, n)) for n in range(16)]))
    gallery.enroll("ann", texture(0))
    with pytest.warns(errors.InputWarning, match="calibrate it now"):
        gallery.rekey({"ann": [texture(0)]}, KEY)


def test_a_lost_key_takes_force_and_photographs_and_the_kept_tokens_are_pointed_out(tmp_path):
    lost = Gallery(filled(tmp_path / "eyes.db").path)
    samples = {"ann": [texture(0)], "bob": [texture(1)]}
    assert code_of(lost.rekey, samples, NEXT_KEY) == "missing_key"
    with pytest.warns(errors.InputWarning) as caught:
        lost.rekey(samples, NEXT_KEY, force=True)
    assert any("nothing checked the tokens" in str(each.message) for each in caught)
    assert lost.verify("ann", texture(0, 1))


def test_a_recogniser_makes_a_sealed_gallery_and_rekeys_it_from_a_folder(tmp_path, photographs, robust):
    path, first, second = tmp_path / "eyes.db", tmp_path / "first.key", tmp_path / "second.key"
    door = Recogniser.create(path, protect="sealed", key=first, open_pipeline=lambda name: robust)
    assert door.gallery.settings()["trait"] == "sclera"
    door.enroll("ann", photographs / "ann" / "0.jpg")
    shutil.copytree(photographs / "ann", tmp_path / "folder" / "ann", ignore=shutil.ignore_patterns("2.*"))
    door.rekey(tmp_path / "folder", key=second)
    assert Recogniser(path, second, pipeline=robust).verify("ann", photographs / "ann" / "2.jpg")
    assert code_of(Recogniser(path, first).prepare) == "wrong_key"
    other = Recogniser.create(tmp_path / "skin.db", "both", protect="sealed", key=first)
    assert other.gallery.settings()["trait"] == "both"
