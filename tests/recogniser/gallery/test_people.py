"""Showing, exporting, renaming, merging and replacing a person, in plain and sealed galleries of every format."""

import json
import shutil
from base64 import b64decode
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from sclera_keras import Gallery, InputError, errors
from sclera_keras.protection.sealing import SealingKey
from sclera_keras.recogniser.gallery.failures import Backoff, Failures
from sclera_keras.recogniser.rekey import reseal
from sclera_keras.traits import Template
from sclera_keras.traits.sclera.keys import keyed_key
from tests.samples import STORED, rows_of, sql, stored_eyes, texture


def with_threshold(gallery):
    """Between the scores of one `texture` person and of two."""
    with gallery.opened(write=True) as store:
        store.update_settings({"threshold": [-1.0, 0.0]})
    return gallery


@pytest.fixture(params=[None, SealingKey()], ids=["plain", "sealed"])
def gallery(request, new_location):
    gallery = with_threshold(Gallery.create(new_location(), "periocular", request.param))
    gallery.enroll("ann", texture(0), texture(0, 1))
    gallery.enroll("bob", texture(1))
    return gallery


def template(*shot):
    return Template(texture(*shot).features.tobytes())


def matched(gallery, person):
    return [each.id for each in gallery.identify(texture(person, 9)) if each]


def doubts(call, *arguments, **options):
    with pytest.raises(errors.DoubtfulEnrolment) as caught:
        call(*arguments, **options)
    return {warning.code for warning in caught.value.warnings}


def lock(gallery, eye_id):
    failures = Failures(gallery.path, Backoff(failures=1))
    failures.settle(eye_id, is_match=False)
    assert failures.admit(eye_id)
    return failures


def test_a_person_is_shown_without_the_key_and_exported_whole(gallery):
    shown = Gallery(gallery.path).show(" ann")
    assert shown == gallery.show("ann")
    assert [each.number for each in shown] == [1, 2]
    assert abs(datetime.fromisoformat(shown[0].enrolled_at) - datetime.now(UTC)) < timedelta(minutes=5)
    exported = json.loads(json.dumps(gallery.export("ann")))
    assert (exported["id"], exported["trait"]) == ("ann", "periocular")
    assert [b64decode(each["summary"]) for each in exported["templates"]] == [template(0, n).summary for n in (0, 1)]
    assert [(each["number"], each["enrolled_at"], each["side"]) for each in exported["templates"]] == shown
    assert exported["failed_attempts"] == {"count": 0, "latest": None}
    Failures(gallery.path, Backoff(), clock=lambda: 86_401).settle("ann", is_match=False)
    assert gallery.export("ann")["failed_attempts"] == {"count": 1, "latest": "1970-01-02T00:00:01Z"}
    for call in (gallery.show, gallery.export, gallery.unlock, lambda name: gallery.rename(name, "dee")):
        with pytest.raises(errors.UnknownId):
            call("cy")


def test_one_template_is_removed_and_the_last_takes_the_id_with_it(gallery):
    failures = lock(gallery, "ann")
    for number in (3, 99):  # bob's, and nobody's
        with pytest.raises(errors.UnknownId, match="only 1, 2") as caught:
            gallery.remove("ann", number)
        assert caught.value.code == "unknown_template"
    assert matched(gallery, 0) == ["ann"]
    assert Gallery(gallery.path).remove("ann", 1) == 1
    assert gallery.templates("ann") == [template(0, 1)]
    assert (gallery.id_count(), gallery.template_count(), matched(gallery, 0)) == (2, 2, ["ann"])
    assert failures.admit("ann")
    assert gallery.remove("ann", 2) == 1
    assert (gallery.id_count(), gallery.template_count(), matched(gallery, 0)) == (1, 1, [])
    assert not failures.admit("ann")


def test_a_replacement_must_be_the_ids_own_person(gallery):
    other = Gallery(gallery.path, gallery.key)
    assert matched(other, 0) == ["ann"]
    before = rows_of(gallery.path)
    assert doubts(gallery.enroll, "ann", texture(2), replace=True) == {"different_people"}
    assert doubts(gallery.enroll, "ann", texture(0, 2), texture(2), replace=True) == {"different_people"}
    assert "already_enrolled" in doubts(gallery.enroll, "ann", texture(1, 1), replace=True)
    assert rows_of(gallery.path) == before

    assert gallery.enroll("ann", texture(0, 1), texture(0, 2), replace=True) == 2
    assert gallery.templates("ann") == [template(0, 1), template(0, 2)]
    assert gallery.enroll("ann", texture(2), force=True) == 3
    assert doubts(gallery.enroll, "ann", texture(0, 3), texture(2, 1), replace=True) == {"different_people"}
    assert gallery.enroll("ann", texture(3), replace=True, force=True) == 1
    assert (other.id_count(), matched(other, 0), matched(other, 3)) == (2, [], ["ann"])


def test_a_rename_keeps_templates_and_dates_and_clears_the_old_ids_failures(gallery):
    other = Gallery(gallery.path, gallery.key)
    assert matched(other, 0) == ["ann"]
    dates = [each.enrolled_at for each in gallery.show("ann")]
    failures = lock(gallery, "ann")
    for unfit in ("", "a\nb", "\x7f"):
        with pytest.raises(errors.InvalidId):
            gallery.rename("ann", unfit)
    assert gallery.rename("ann", "ann ") == 2
    assert failures.admit("ann")
    assert gallery.rename("ann", " Jose\u0301") == 2
    assert (other.ids(), other.id_count(), matched(other, 0)) == ({"José": 2, "bob": 1}, 2, ["José"])
    assert [each.enrolled_at for each in gallery.show("José")] == dates
    assert not failures.admit("ann")


def test_two_ids_are_merged_only_if_they_are_one_person_or_by_force(gallery):
    gallery.enroll("anne", texture(0, 1), texture(0, 2), force=True)
    gallery.enroll("mixed", texture(0, 3), texture(2), force=True)
    before = rows_of(gallery.path)
    assert doubts(gallery.rename, "bob", "ann") == doubts(gallery.rename, "mixed", "ann") == {"different_people"}
    with pytest.raises(InputError) as caught:
        gallery.rename("anne", "ann", force=True, merge=False)
    assert caught.value.code == "id_exists"
    assert rows_of(gallery.path) == before
    assert gallery.rename("anne", "ann") == 3
    assert gallery.rename("bob", "ann", force=True) == 4
    assert gallery.templates("ann") == [template(0), template(0, 1), template(0, 2), template(1)]
    assert gallery.id_count() == 2


def test_an_id_is_unlocked_without_the_key(gallery):
    failures = lock(gallery, "ann")
    lock(gallery, "bob")
    Gallery(gallery.path).unlock("ann ")
    assert not failures.admit("ann")
    assert failures.admit("bob")


def test_a_merge_takes_the_other_eye_with_one_that_matches_and_never_alone(tmp_path):
    ann, ann_again, other_eye, _ = stored_eyes()
    gallery = Gallery(tmp_path / "eyes.db")
    gallery.enroll("ann", replace(ann, side="left"))
    gallery.enroll("right alone", replace(other_eye, side="right"))
    gallery.enroll("two left", *(replace(each, side="left") for each in (ann_again, other_eye)), force=True)
    gallery.enroll("both", replace(ann_again, side="left"), replace(other_eye, side="right"), force=True)
    assert doubts(gallery.rename, "right alone", "ann") == {"different_people"}
    assert doubts(gallery.rename, "two left", "ann") == {"different_people"}
    assert gallery.rename("both", "ann") == 3
    assert [each.side for each in gallery.show("ann")] == ["left", "left", "right"]


def test_a_merge_that_cannot_be_checked_says_so(tmp_path):
    hashed, uncalibrated = Gallery(tmp_path / "keyed.db", keyed_key()), Gallery(tmp_path / "skin.db")
    for number, name in enumerate(["ann", "anne"]):
        hashed.enroll(name, stored_eyes()[number], force=True)
        uncalibrated.enroll(name, texture(0, number))
    assert doubts(hashed.rename, "anne", "ann") == {"unchecked"}
    assert hashed.rename("anne", "ann", force=True) == 2
    with pytest.warns(errors.InputWarning, match="nothing checked"):
        assert uncalibrated.rename("anne", "ann") == 2


def test_a_stored_id_can_be_given_its_normal_spelling(tmp_path):
    gallery = Gallery(tmp_path / "eyes.db")
    gallery.enroll("bob", texture(1))
    with gallery.opened(write=True) as store:
        store.add("ann ", [template(0)], "filters")
    assert gallery.rename("ann ", "ann") == 1
    assert list(gallery.ids()) == ["ann", "bob"]


@pytest.mark.parametrize("source", ["format1", "format2", "format3"])
def test_in_any_format_nothing_that_was_renamed_replaced_or_removed_stays_in_the_file(tmp_path, source):
    gallery = Gallery(shutil.copy(STORED / source / "periocular.db", tmp_path))
    searcher = Gallery(gallery.path)

    def sample(*shot):
        return replace(texture(*shot), fingerprint=gallery.settings()["fingerprint"])

    for person in range(12):
        gallery.enroll(f"former name {person}", *(sample(person, number) for number in range(3)), force=True)
    searcher.identify(sample(0), threshold=0)
    traces = [b"former", *(template(*shot).summary[100:132] for shot in [(1, 1), (2, 0), (2, 2)])]
    assert all(trace in gallery.path.read_bytes() for trace in traces)
    gallery.remove("former name 1", gallery.show("former name 1")[1].number)
    gallery.enroll("former name 2", sample(2, 3), replace=True, force=True)
    for person in range(12):
        gallery.rename(f"former name {person}", str(person))
    content = b"".join(path.read_bytes() for path in tmp_path.iterdir())
    assert not any(trace in content for trace in traces)
    assert (gallery.format(), gallery.id_count(), gallery.template_count()) == (int(source[-1]), 13, 34)
    assert searcher.identify(sample(2, 4), threshold=0)[0].id == "2"
    assert (gallery.show("2")[0].enrolled_at is None) == (source != "format3")
    assert len(gallery.export("1")["templates"]) == 2


def test_an_erased_template_leaves_neither_date_nor_side(tmp_path):
    gallery = Gallery(tmp_path / "eyes.db")
    gallery.enroll("ann", replace(stored_eyes()[0], side="right"))
    trace = f"{gallery.show('ann')[0].enrolled_at}right".encode()
    assert trace in gallery.path.read_bytes()
    gallery.remove("ann")
    assert sql(gallery.path, "SELECT enrolled_at, side FROM enrolments") == [(" " * 20, " " * 5)]
    assert trace not in gallery.path.read_bytes()


@pytest.mark.parametrize("key", [None, SealingKey()], ids=["upgraded", "sealed"])
def test_a_format_2_template_gives_its_side_but_is_given_no_date(new_location, key):
    gallery = Gallery.create(new_location())
    with gallery.opened(write=True) as store:
        store.execute("DROP TABLE enrolments")
        store.execute("PRAGMA user_version = 2" if hasattr(store, "connection") else "UPDATE format SET version = 2")
    gallery.enroll("ann", replace(stored_eyes()[0], side="left"))
    assert (gallery.format(), gallery.show("ann")) == (2, [(1, None, "left")])
    if key:
        gallery.use_key(reseal(gallery, key, None, "sealed"))
    else:
        assert gallery.upgrade() == 2
    gallery.enroll("ann", replace(stored_eyes()[1], side="left"))
    old, new = Gallery(gallery.path).show("ann")
    assert (gallery.format(), old) == (3, (1, None, "left"))
    assert new.enrolled_at
