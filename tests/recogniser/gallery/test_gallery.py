import shutil
import sqlite3
import stat
import unicodedata
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sclera_keras import Gallery, InputError, UnusablePhotograph
from sclera_keras.protection.keys import Key
from sclera_keras.traits.fused import Both
from tests.samples import STORED, sql, stored_eyes, texture


@pytest.fixture(scope="module")
def eyes(fast, shoot):
    """Two photographs of each."""
    cy = [fast.describe(shoot(2, number).image) for number in (0, 1)]
    return {"ann": stored_eyes()[:2], "bob": stored_eyes()[2:], "cy": cy}


@pytest.fixture
def gallery(tmp_path, eyes):
    gallery = Gallery(tmp_path / "eyes.db")
    for name in ("ann", "bob"):
        gallery.enroll(name, eyes[name][0])
    return gallery


def test_verify_accepts_the_eye_and_rejects_others(gallery, eyes):
    assert [bool(gallery.verify("ann", eyes[name][1])) for name in ("ann", "bob", "cy")] == [True, False, False]
    assert not gallery.verify("ann", eyes["ann"][1], threshold=1000)


def test_identify_ranks_eyes_and_matches_no_stranger(gallery, eyes):
    assert [(found.id, found.match) for found in gallery.identify(eyes["bob"][1])] == [("bob", True), ("ann", False)]
    assert gallery.identify(eyes["bob"][1], top=1)[0].score == gallery.verify("bob", eyes["bob"][1]).score
    assert not any(found.match for found in gallery.identify(eyes["cy"][0]))
    gallery.enroll("cy", eyes["cy"][1])  # after the first search has cached the index
    assert gallery.identify(eyes["cy"][0])[0][::2] == ("cy", True)
    assert gallery.threshold(eyes=10_000) > gallery.threshold(eyes=100) > gallery.threshold()


def test_the_file_is_private_and_a_repeated_enrolment_adds_nothing(gallery, eyes):
    assert gallery.enroll("ann", *eyes["ann"], *eyes["ann"]) == 2
    assert gallery.ids() == {"ann": 2, "bob": 1}
    assert stat.S_IMODE(gallery.path.stat().st_mode) == 0o600


def test_removal_from_a_first_release_gallery_leaves_no_trace_in_the_folder(tmp_path):
    gallery = Gallery(shutil.copy(STORED / "format1" / "periocular.db", tmp_path))
    fingerprint = gallery.settings()["fingerprint"]
    for person in range(59):
        gallery.enroll(f"person {person:02} " + "x" * 200, replace(texture(person), fingerprint=fingerprint))
    traces = [b"person 31", texture(31).features.tobytes()[100:164]]
    assert all(trace in gallery.path.read_bytes() for trace in traces)
    assert gallery.remove("person 31 " + "x" * 200) == 1
    left = b"".join(path.read_bytes() for path in tmp_path.iterdir())
    assert not any(trace in left for trace in traces) and len(gallery.ids()) == 59
    assert sql(gallery.path, "PRAGMA freelist_count") == [(0,)]  # it was rebuilt, which drops any stale copies too


@given(
    st.sampled_from(["=1+1", "a'; --", "../x", "007", "7", "眼"])
    | st.text(st.characters(categories=["L", "N", "P"]), min_size=1)
)
def test_an_id_stays_its_text(tmp_path_factory, eye_id):
    gallery = Gallery(tmp_path_factory.mktemp("ids") / "eyes.db")
    gallery.enroll(eye_id, texture(0))
    assert gallery.ids() == {unicodedata.normalize("NFC", eye_id): 1}
    assert gallery.identify(texture(0, 1), threshold=0)[0].id in gallery.ids()


@pytest.mark.parametrize("eye_id", ["", " ", "two\nlines", "x" * 257, 7, "\ud800", "\udfff"])
def test_an_unfit_id_is_refused(tmp_path, eye_id):
    with pytest.raises(InputError, match="an ID is"):
        Gallery(tmp_path / "eyes.db").enroll(eye_id, texture(0))


def test_other_weights_other_traits_and_unusable_photographs_are_refused_whole(gallery, eyes):
    other = replace(eyes["cy"][0], fingerprint="0123")
    black = replace(eyes["cy"][0], quality=replace(other.quality, reason="too_dark"))
    for sample, error, message in [
        (other, InputError, "0123"),
        (texture(0), InputError, "trait"),
        (black, UnusablePhotograph, "dark"),
    ]:
        for attempt in (
            lambda s: gallery.enroll("cy", eyes["cy"][1], s),
            lambda s: gallery.verify("ann", s),
            gallery.identify,
        ):
            with pytest.raises(error, match=message):
                attempt(sample)
    assert gallery.ids() == {"ann": 1, "bob": 1}
    with pytest.raises(UnusablePhotograph):
        Gallery(gallery.path.with_name("new.db")).enroll("cy", black)
    assert list(gallery.path.parent.iterdir()) == [gallery.path]


def test_writers_at_once_lose_nothing(tmp_path):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda person: Gallery(tmp_path / "eyes.db").enroll(str(person), texture(person)), range(40)))
    assert Gallery(tmp_path / "eyes.db").ids() == dict.fromkeys(map(str, range(40)), 1)


def test_files_that_are_not_our_galleries_are_named_and_left_alone(gallery, tmp_path):
    (tmp_path / "notes.db").write_text("not a database, and longer than its header would be " * 9)
    for path, statement in [(tmp_path / "other.db", "CREATE TABLE t (x)"), (gallery.path, "PRAGMA user_version = 4")]:
        connection = sqlite3.connect(path)
        connection.execute(statement)
        connection.close()
    for name, message in [
        ("notes.db", "not a gallery"),
        ("other.db", "another program's"),
        ("eyes.db", "needs a newer"),
    ]:
        before = (tmp_path / name).read_bytes()
        with pytest.raises(InputError, match=message):
            Gallery(tmp_path / name).enroll("x", texture(0))
        assert (tmp_path / name).read_bytes() == before
    with pytest.raises(InputError, match="no such gallery"):
        Gallery(tmp_path / "missing.db").ids()
    assert not (tmp_path / "missing.db").exists()


def test_calibration_gives_the_rate_asked_for_on_new_people(tmp_path):
    gallery = Gallery.create(tmp_path / "eyes.db", "periocular")
    labelled = [(str(person), texture(person, number)) for person in range(40) for number in range(2)]
    with pytest.raises(InputError, match="no threshold until"):
        gallery.threshold()
    with pytest.raises(InputError, match="these are 40 and 3120"):
        gallery.calibrate(labelled, far=1e-5)
    calibration = gallery.calibrate(labelled, far=0.1)
    assert gallery.threshold() == calibration.threshold and calibration.miss_rate == 0 and not gallery.ids()
    for person in range(100, 125):
        gallery.enroll(str(person), texture(person), force=True)  # at this rate, some seem enrolled already
    probes = [gallery.identify(texture(person), top=25, threshold=gallery.threshold()) for person in range(200, 225)]
    assert np.mean([found.match for candidates in probes for found in candidates]) == pytest.approx(0.1, abs=0.07)


def test_a_fused_gallery_uses_both_traits(tmp_path, eyes):
    both = {name: [Both(eyes[name][n], texture(person, n)) for n in range(2)] for person, name in enumerate(eyes)}
    gallery = Gallery(tmp_path / "eyes.db")
    for name in ("ann", "bob"):
        gallery.enroll(name, both[name][0])
    assert [found[::2] for found in gallery.identify(both["bob"][1])] == [("bob", True), ("ann", False)]
    own_skin, other_skin = (Both(eyes["bob"][1], both[name][0].periocular) for name in ("bob", "cy"))
    assert gallery.verify("bob", own_skin).score > gallery.verify("bob", other_skin).score


@pytest.mark.parametrize("scheme", ["ksh", "keyed"])
def test_a_protected_gallery_holds_bits_needs_its_key_and_is_rekeyed_whole(tmp_path, scheme):
    samples = {str(person): [texture(person, number) for number in range(2)] for person in range(9)}
    old, new = (Key.fit(scheme, [(name, one) for name in samples for one in samples[name]]) for _ in range(2))
    path = tmp_path / "eyes.db"
    gallery = Gallery.create(path, key=old)
    for name in "012":
        gallery.enroll(name, *samples[name])
    assert gallery.identify(texture(1, 5))[0][::2] == ("1", True) and not gallery.verify("1", texture(2, 5))
    assert path.stat().st_size < samples["0"][0].features.nbytes and old.hasher.secret_ not in path.read_bytes()
    for key, message in [(None, "key is missing"), (new, "wrong key")]:
        with pytest.raises(InputError, match=message):
            Gallery(path, key).verify("1", texture(1, 5))

    before, blank = path.read_bytes(), replace(texture(2), blank=True)
    for given_samples, key in [
        ({"0": samples["0"]}, new),
        (samples, old),
        (samples, None),
        (samples | {"2": [blank]}, new),
    ]:
        with pytest.raises((InputError, UnusablePhotograph)):
            gallery.rekey(given_samples, key)
        assert path.read_bytes() == before
    Gallery(path, old).rekey(samples, new)
    assert Gallery(path, new).verify("1", texture(1, 5)) and list(Gallery(path).ids()) == ["0", "1", "2"]
    assert (
        old.protect(samples["1"][0]).tobytes() in before
        and old.protect(samples["1"][0]).tobytes() not in path.read_bytes()
    )
    with pytest.raises(InputError, match="wrong key"):
        gallery.verify("1", texture(1, 5))
