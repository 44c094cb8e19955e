import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sclera_keras import Gallery, errors
from sclera_keras.recogniser.gallery.failures import Backoff, Failures
from sclera_keras.recogniser.gallery.ids import new_id
from sclera_keras.recogniser.gallery.stores import transaction
from sclera_keras.traits import Template
from tests.samples import sql, texture

COMPOSED, DECOMPOSED = "Jos\u00e9", "Jose\u0301"


def holding(location, *ids):
    """A gallery with these IDs, spelt exactly so. Each has the texture of its place among them."""
    gallery = Gallery(location)
    gallery.enroll("someone", texture(99))
    with transaction(gallery.path, write=True) as store:
        for person, eye_id in enumerate(ids):
            store.add(eye_id, [Template(texture(person).features.tobytes())], "filters")
    return gallery


def is_own(gallery, eye_id, person):
    return gallery.verify(eye_id, texture(person), threshold=-1e-3).match


def test_every_spelling_of_a_name_is_one_id(new_location):
    gallery = Gallery(new_location())
    spellings = [DECOMPOSED, COMPOSED, f" {COMPOSED}  ", f"\ufeff{DECOMPOSED}\u00a0"]
    for number, spelling in enumerate(spellings):
        gallery.enroll(spelling, texture(0, number))
    assert gallery.ids() == {COMPOSED: 4}
    assert all(is_own(gallery, spelling, 0) for spelling in spellings)
    assert gallery.remove(spellings[-1]) == 4


@given(st.text(st.characters(categories=["L", "M", "N", "P", "Zs"]), max_size=12))
def test_a_new_id_is_trimmed_and_composed_whichever_way_it_was_typed(text):
    stored = new_id(f" x{unicodedata.normalize('NFD', text)} ")
    assert stored == unicodedata.normalize("NFC", f"x{text}").strip() == new_id(stored)


@pytest.mark.parametrize("eye_id", ["a\x7f", "a\x85", "a\x9bb", "\u200b"])
def test_control_characters_are_refused(tmp_path, eye_id):
    with pytest.raises(errors.InvalidId):
        Gallery(tmp_path / "eyes.db").enroll(eye_id, texture(0))
    assert not list(tmp_path.iterdir())


def test_a_stored_id_in_another_spelling_is_found_by_the_usual_one(tmp_path):
    gallery = holding(tmp_path / "eyes.db", DECOMPOSED, "Ann ")
    assert [is_own(gallery, COMPOSED, 0), is_own(gallery, "Ann", 1)] == [True, True]
    gallery.enroll("Ann", texture(1, 1))
    gallery.rekey({COMPOSED: [texture(0)], "Ann": [texture(1), texture(1, 1)], "someone": [texture(99)]})
    assert gallery.ids() == {"Ann ": 2, DECOMPOSED: 1, "someone": 1}


def test_stored_look_alikes_are_each_reached_by_their_own_text_and_are_pointed_out(tmp_path, run):
    ids = [COMPOSED, DECOMPOSED, "Ann", "Ann ", "Ann\x7f"]
    gallery = holding(tmp_path / "eyes.db", *ids)
    assert all(is_own(gallery, eye_id, person) for person, eye_id in enumerate(ids))
    with pytest.raises(errors.InvalidId, match="could mean"):
        gallery.remove(" Ann")
    assert not gallery.verify_attempt(" Ann", [texture(2)], threshold=-1e-3, discreet=True)
    assert run("gallery", "list", gallery.path).stderr.count("look the same") == 2
    assert r"'Jose\u0301', which looks the same" in run("gallery", "remove", gallery.path, COMPOSED).stderr
    assert gallery.remove("Ann\x7f") == 1
    assert list(gallery.ids()) == ["Ann", "Ann ", DECOMPOSED, "someone"]


def test_every_spelling_shares_one_count_of_failed_attempts(tmp_path):
    failures = Failures(holding(tmp_path / "eyes.db").path, Backoff(failures=4))
    for spelling in (COMPOSED, DECOMPOSED, f"{COMPOSED}\u200b", f"\ufeff {COMPOSED}"):
        assert not failures.settle(spelling, is_match=False)
    assert failures.admit(COMPOSED) > 0


def test_a_removal_erases_the_count_of_failed_attempts(tmp_path, run):
    gallery = holding(tmp_path / "eyes.db", "ann")
    Failures(gallery.path, Backoff()).settle("ann", is_match=False)
    ((digest,),) = sql(tmp_path / "eyes.db-failures", "SELECT digest FROM failures")
    run("gallery", "remove", gallery.path, "ann")
    assert not any(digest.encode() in path.read_bytes() for path in tmp_path.iterdir())


def test_a_mistyped_id_is_an_error_even_where_a_wipe_was_left_unfinished(tmp_path, run):
    gallery = holding(tmp_path / "eyes.db", "ann")
    sql(gallery.path, "INSERT INTO settings VALUES ('unwiped', 'true')")
    assert "no eye is enrolled as 'anne'" in run("gallery", "remove", gallery.path, "anne", status=2).stderr
    assert "unwiped" not in gallery.settings()
