"""A search finds what scoring every template would, at a threshold that allows for every chance of a false match."""

import os
import shutil
from dataclasses import replace

import numpy as np
import pytest

from sclera_keras import Gallery, InputError
from sclera_keras.errors import FingerprintMismatch, NoThreshold, UnknownId
from tests.samples import STORED, sql, stored_eyes, texture


def plain_chi2(first, second):
    first, second = np.float64(first.features), np.float64(second.features)
    return np.sum((first - second) ** 2 / (first + second))


def filled(path, people, photographs=1):
    gallery = Gallery.create(path, "periocular")
    for person in people:
        gallery.enroll(str(person), *(texture(person, number) for number in range(photographs)))
    return gallery


def test_candidates_are_each_ids_best_score_in_order(tmp_path):
    gallery = filled(tmp_path / "eyes.db", range(8), photographs=3)
    probe = texture(3, 9)
    best = {str(person): -min(plain_chi2(probe, texture(person, n)) for n in range(3)) for person in range(8)}
    found = gallery.identify(probe, top=100, threshold=0)
    assert [candidate.id for candidate in found] == sorted(best, key=best.get, reverse=True)
    assert {candidate.id: candidate.score for candidate in found} == pytest.approx(best, rel=1e-4)
    assert gallery.verify("5", probe, threshold=0).score == pytest.approx(best["5"], rel=1e-4)
    assert gallery.identify(probe, threshold=0) == found[:5]
    with pytest.raises(InputError, match="at least 1"):
        gallery.identify(probe, top=0)


def test_a_score_at_the_threshold_matches_and_one_below_it_does_not(tmp_path):
    gallery = filled(tmp_path / "eyes.db", [0])
    score = gallery.verify("0", texture(0, 1), threshold=0).score
    for threshold, expected in [(score, True), (np.nextafter(score, 0), False)]:
        assert gallery.verify("0", texture(0, 1), threshold) == (expected, score, threshold)
        assert gallery.identify(texture(0, 1), threshold=threshold) == [("0", score, expected)]


def test_a_search_of_a_hundred_ids_asks_two_steps_more_however_many_photographs_each_has(tmp_path):
    gallery = filled(tmp_path / "eyes.db", range(100), photographs=2)
    probe = texture(7, 5)
    score = gallery.verify("7", probe, threshold=0).score
    step = 0.01
    for steps_to_spare, expected in [(1.95, False), (2.05, True)]:
        threshold = score - steps_to_spare * step
        sql(gallery.path, "INSERT OR REPLACE INTO settings VALUES ('threshold', ?)", str([threshold, step]))
        assert gallery.verify("7", probe) == (True, score, threshold)
        assert gallery.identify(probe)[0] == ("7", score, expected)
        assert gallery.threshold(eyes=100) == pytest.approx(threshold + 2 * step)


def test_the_shipped_thresholds_are_the_released_ones(tmp_path):
    sclera, both = (Gallery.create(tmp_path / name, name) for name in ("sclera", "both"))
    assert [sclera.threshold(), sclera.threshold(100), both.threshold(), both.threshold(100)] == [15, 22, 20, 27]
    assert sclera.identify(stored_eyes()[0]) == []


@pytest.mark.parametrize("photographs", [0, 1, 4])
def test_calibration_shares_the_rate_among_an_ids_photographs(tmp_path, photographs):
    gallery = filled(tmp_path / "eyes.db", range(100, 103) if photographs else [], photographs)
    labelled = [(str(person), texture(person)) for person in range(30)]
    impostors = np.array([-plain_chi2(texture(a), texture(b)) for a in range(30) for b in range(a)])
    calibration = gallery.calibrate(labelled, far=0.2)
    rate = np.mean(impostors >= calibration.threshold)
    assert 0.3 < rate / (0.2 / max(photographs, 1)) < 1  # the bound leaves a margin
    assert calibration[1:] == (0, 435, pytest.approx(rate, abs=0.003), None)
    assert gallery.threshold() == calibration.threshold


def test_calibration_gives_a_new_gallery_its_fingerprint_and_refuses_any_other(tmp_path):
    gallery = Gallery.create(tmp_path / "eyes.db", "periocular")
    labelled = [(str(person), texture(person)) for person in range(24)]
    with pytest.raises(FingerprintMismatch):
        gallery.calibrate([*labelled, ("9", replace(texture(9), fingerprint="other"))], far=0.2)
    gallery.calibrate(labelled, far=0.2, source={"filters": "here"})
    assert (gallery.settings()["fingerprint"], gallery.settings()["filters"]) == ("filters", "here")


def test_calibration_is_dropped_if_the_gallery_was_rekeyed_meanwhile(tmp_path):
    gallery = filled(tmp_path / "eyes.db", [0])

    def rekeying(items, total, doing):
        Gallery(gallery.path).rekey({"0": [replace(texture(0), fingerprint="other")]}, force=True)
        return items

    with pytest.raises(FingerprintMismatch):
        gallery.calibrate([(str(person), texture(person)) for person in range(24)], 0.2, rekeying)
    with pytest.raises(NoThreshold):
        gallery.threshold()


def test_a_search_sees_what_another_process_changed(tmp_path):
    searcher = filled(tmp_path / "eyes.db", range(3))
    writer = Gallery(searcher.path)

    def ids_found(person):
        return [candidate.id for candidate in searcher.identify(texture(person, 1), top=9, threshold=0)]

    assert ids_found(2)[0] == "2"
    writer.enroll("3", texture(3))
    assert ids_found(3)[0] == "3"
    writer.remove("1")
    assert sorted(ids_found(1)) == ["0", "2", "3"]
    writer.remove("3")
    writer.enroll("4", texture(4))  # as many templates as before
    assert ids_found(4)[0] == "4"
    with pytest.raises(UnknownId):
        writer.remove("3")


@pytest.mark.parametrize("put", [os.replace, shutil.copyfile])
def test_a_search_sees_another_file_put_in_the_gallerys_place(tmp_path, monkeypatch, put):
    monkeypatch.setattr("sclera_keras.traits.periocular.SHORTLIST", 1)  # so that stale summaries would tell
    searcher = filled(tmp_path / "eyes.db", [0, 1])
    assert searcher.identify(texture(0, 1), threshold=0)[0].id == "0"
    put(filled(tmp_path / "restored.db", [2, 0]).path, searcher.path)
    assert searcher.identify(texture(0, 1), threshold=0)[0].id == "0"


def test_a_search_sees_a_backup_that_was_put_back_and_went_on_otherwise(tmp_path, monkeypatch):
    monkeypatch.setattr("sclera_keras.traits.periocular.SHORTLIST", 1)
    searcher = filled(tmp_path / "eyes.db", [0])
    backup = searcher.path.read_bytes()
    for person in (1, 2):
        searcher.path.write_bytes(backup)
        Gallery(searcher.path).enroll(str(person), texture(person))
        assert searcher._index is None or len(searcher._index.numbers) == 2
        assert searcher.identify(texture(person, 1), threshold=0)[0].id == str(person)
        assert searcher._index.summaries[-1].tobytes() == texture(person).features.tobytes()


def test_an_unchanged_gallery_is_indexed_once(tmp_path, monkeypatch):
    gallery = filled(tmp_path / "eyes.db", [0, 1])
    first = gallery.identify(texture(0, 1), threshold=0)
    monkeypatch.delattr("sclera_keras.recogniser.gallery.stores.Store.summaries_after")
    assert gallery.identify(texture(0, 1), threshold=0) == first


def test_landmarks_find_the_owner_in_a_first_release_crowd_larger_than_the_shortlist(tmp_path):
    _, _, bob, bob_again = stored_eyes()
    gallery = Gallery(shutil.copy(STORED / "format1" / "sclera.db", tmp_path))
    double = "INSERT INTO templates SELECT NULL, id || ?, summary, detail FROM templates"
    for doubling in range(9):
        sql(gallery.path, double, doubling)
    gallery.enroll("bob", bob)
    found = gallery.identify(bob_again, top=1000)
    assert len(gallery.ids()) == 513 and len(found) == 400
    assert found[0] == ("bob", gallery.verify("bob", bob_again).score, True)
