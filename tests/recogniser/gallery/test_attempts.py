"""Attempts of several samples, from stored readings. Two are of ann, and two of bob."""

import math
from dataclasses import replace

import numpy as np
import pytest

from sclera_keras import Gallery, InputError
from sclera_keras.io.cutting import Cut
from tests.samples import stored_eyes

ANN, ANN_AGAIN, BOB, BOB_AGAIN = stored_eyes()
OTHER_WAYS_UP = 22


@pytest.fixture
def gallery(tmp_path):
    gallery = Gallery(tmp_path / "eyes.db")
    gallery.enroll("ann", ANN)
    return gallery


def mirrored(eye):
    return replace(eye, pattern=eye.pattern[:, ::-1].copy())


def upside_down(eye):
    return replace(eye, pattern=np.rot90(eye.pattern, 2).copy())


def frames(eye, count):
    return [replace(eye, iris=eye.iris._replace(x=eye.iris.x + number)) for number in range(count)]


@pytest.mark.parametrize("count", [1, 2, 10])
def test_each_further_sample_raises_the_threshold_and_a_repeat_does_not(gallery, count):
    samples = frames(BOB, count)
    decision = gallery.verify_attempt("ann", samples + samples[:1])
    assert not decision and decision.threshold == pytest.approx(15 + 7 * math.log10(count))
    assert gallery.search(samples).threshold == pytest.approx(decision.threshold)
    assert gallery.verify_attempt("ann", samples, threshold=17).threshold == 17


def test_many_enrolled_photographs_raise_the_threshold_but_one_close_up_keeps_its_own_against_six(gallery):
    gallery.enroll("ann", *frames(ANN, 6))
    assert gallery.verify("ann", BOB).threshold == 15
    assert gallery.verify_attempt("ann", frames(BOB, 5)).threshold == pytest.approx(15 + 3.5 * math.log10(50))
    gallery.enroll("ann", *frames(ANN, 30))
    assert gallery.verify("ann", BOB).threshold == pytest.approx(18.5)


def test_the_best_sample_decides_and_frames_of_one_eye_do_not_add_up(gallery):
    alone = gallery.verify("ann", ANN_AGAIN)
    left = replace(ANN_AGAIN, side="left")
    assert alone and gallery.verify_attempt("ann", [BOB, *frames(left, 3)]).score == alone.score


def test_two_eyes_that_agree_count_for_more_than_one(gallery):
    gallery.enroll("ann", BOB, force=True)  # as her other eye
    eyes = [replace(ANN_AGAIN, side="left"), replace(BOB_AGAIN, side="right")]
    singly = [gallery.verify("ann", eye).score for eye in eyes]
    together = gallery.verify_attempt("ann", eyes).score
    assert max(singly) < together < sum(singly) and gallery.search(eyes).candidates == [("ann", together, True)]


def test_two_eyes_cannot_both_count_against_one_enrolled_photograph(gallery):
    eyes = [replace(ANN_AGAIN, side=side) for side in ("left", "right")]
    assert gallery.verify_attempt("ann", eyes).score == gallery.verify("ann", ANN_AGAIN).score


@pytest.mark.parametrize("change", [mirrored, upside_down, lambda eye: mirrored(upside_down(eye))])
def test_a_mirrored_or_overturned_probe_matches_its_owner_alone_under_a_higher_threshold(gallery, change):
    gallery.enroll("bob", BOB)
    decision = gallery.verify("ann", change(ANN_AGAIN))
    assert decision and decision.threshold == pytest.approx(OTHER_WAYS_UP)
    assert decision.score == pytest.approx(gallery.verify("ann", ANN_AGAIN).score, rel=0.25)
    assert [(each.id, each.match) for each in gallery.identify(change(ANN_AGAIN))] == [("ann", True), ("bob", False)]


def test_a_probe_that_the_finder_turned_never_gets_the_upright_threshold(gallery):
    turned = replace(ANN_AGAIN, cut=Cut(0, 1j, (9, 9)))
    assert gallery.verify("ann", turned).threshold == pytest.approx(OTHER_WAYS_UP)
    assert gallery.verify("ann", ANN_AGAIN).threshold == 15


def test_an_attempt_needs_a_sample(gallery):
    with pytest.raises(InputError, match="at least one"):
        gallery.verify_attempt("ann", [])
