"""Challenges over HTTP. Most tests ask for one frame and dictate the verdict on it, which is quick."""

import time
from functools import partial
from random import Random

import numpy as np
import pytest

from sclera_keras.datasets.synthetic import Identity
from sclera_keras.datasets.synthetic.living import follow
from sclera_keras.errors import NotLive
from sclera_keras.recogniser.gallery.failures import Backoff
from sclera_keras.recogniser.gallery.throttle import Allowance
from sclera_keras.recogniser.liveness.paths import draw_targets

FAILS = NotLive("follow the dot")
BLINKS = NotLive("once more", reason="look_again", retake=[0])


@pytest.fixture
def verdicts(monkeypatch):
    """The refusals that the next answers get. When it is empty, they meet their challenges."""
    coming = []

    def check(attempt):
        if attempt.challenge and coming:
            raise coming.pop(0)

    monkeypatch.setattr("sclera_keras.recogniser.checks.CHECKS", [check])
    monkeypatch.setattr("sclera_keras.recogniser.recogniser.draw_targets", lambda: ((0, 0),))
    return coming


def draw(holder):
    return holder.post("/v1/challenges").raise_for_status().json()["id"]


def attempt(holder, route, frame, **fields):
    return holder.send_files(route, frame, challenge=draw(holder), **fields)


def draws_left(holder):
    return next(count for count in range(100) if holder.post("/v1/challenges").status_code != 200)


def assert_locked(answer, which):
    assert (answer.status_code, answer.json()["code"], answer.json()["locked"]) == (429, "too_many_failures", which)
    assert int(answer.headers["Retry-After"]) > 0


def test_a_rendered_eye_enrols_and_gets_in_by_following_the_dot_and_its_photograph_does_not(serve, monkeypatch):
    monkeypatch.setattr("sclera_keras.recogniser.recogniser.draw_targets", partial(draw_targets, Random(0)))
    live = serve()
    kiosk, eye = live.device("kiosk"), Identity.draw(77, 0)

    def answer(holder, route, is_alive=True):
        challenge = holder.post("/v1/challenges").json()
        assert 0 < challenge["seconds"] <= 60
        assert challenge["expires"] <= time.time() + challenge["seconds"] + 1
        targets = challenge["targets"]
        frames = [each.jpeg for each in follow(eye, targets if is_alive else targets[:1], np.random.default_rng(0))]
        frames *= len(targets) // len(frames)
        return holder.send_json(route, *frames, id="ann", challenge=challenge["id"], strict=False).json()

    assert answer(live.admin, "enroll")["live"]
    assert answer(kiosk, "identify") == {
        "match": True,
        "id": "ann",
        "live": True,
        "retake": [],
        "reason": "",
        "advice": "",
    }
    flat = answer(kiosk, "verify", is_alive=False)
    assert (flat["match"], flat["live"], flat["reason"]) == (False, False, "not_live")


def test_a_kiosk_must_answer_a_challenge_and_learns_no_more_than_a_match(live, eyes, verdicts):
    kiosk, own, other = live.device("kiosk"), eyes["ann"][2], eyes["bob"][0]
    for route in ("verify", "identify"):
        for fields in ({}, {"challenge": ""}, {"challenge": None}):
            answer = kiosk.send_json(route, own, id="ann", **fields)
            assert (answer.status_code, answer.json()["code"]) == (403, "challenge_required")
        assert kiosk.send_files(route, own, id="ann", challenge="made up").json()["reason"] == "not_live"

    plain = {"live": True, "retake": [], "reason": "", "advice": ""}
    assert attempt(kiosk, "verify", own, id="ann", explain="true").json() == plain | {"match": True}
    assert attempt(kiosk, "identify", own, top=100).json() == plain | {"match": True, "id": "ann"}
    assert attempt(kiosk, "identify", other).json() == plain | {"match": False, "id": None}
    for frame, eye_id in ((other, "ann"), (other, "nobody"), (own, "nobody")):
        assert attempt(kiosk, "verify", frame, id=eye_id).json() == plain | {"match": False}
    assert attempt(live.door, "verify", own, id="ann").json()["live"]
    assert not live.door.send_files("verify", own, id="ann").json()["live"]
    assert [line["live"] for line in live.audit() if line["outcome"] == "match"] == [True, True, True, False]


def test_a_challenge_is_its_tokens_newest_and_is_used_once_on_any_server(serve, new_location, eyes, verdicts):
    location = new_location()
    first, second = serve(location), serve(location)
    first.recogniser.enroll("ann", eyes["ann"][0])
    here, other = first.device("kiosk"), first.device("kiosk", "other")
    there = second.holder_of(here.token)

    def reason(holder, challenge):
        return holder.send_files("identify", eyes["ann"][1], challenge=challenge).json()["reason"]

    older, newer = draw(there), draw(here)
    draw(other)
    assert there.send_files("identify", *eyes["ann"], challenge=newer).status_code == 422
    tries = [(there, older), (other, newer), (there, newer), (here, newer)]
    assert [reason(*each) for each in tries] == ["not_live", "not_live", "", "not_live"]


def test_abandoned_challenges_lock_one_token_on_every_server_until_it_is_unlocked(serve, new_location):
    location = new_location()
    first, second = serve(location), serve(location)
    here = first.device("kiosk", "Front door")
    there = second.holder_of(here.token)
    for holder in (here, there) * 10:
        draw(holder)
    for holder in (here, there):
        assert_locked(holder.post("/v1/challenges"), "token")
    draw(first.door)
    assert "sclera_keras_locked_tokens 1.0" in second.admin.get("/metrics").text

    mistake = second.admin.post("/v1/unlock", json={"token": here.token})
    assert (mistake.status_code, mistake.json()["code"]) == (404, "unknown_token")
    assert here.token not in mistake.text + second.settings.audit_log.read_text()
    assert second.admin.post("/v1/unlock", json={"token": "Front door"}).json() == {"token": "Front door"}
    assert second.audit()[-1]["token_name"] == "Front door"
    assert draws_left(here) == 20


def test_only_a_match_gives_a_token_its_challenge_back(serve, eyes, verdicts):
    live = serve(allowance=Allowance(at_once=4))
    own, other = eyes["ann"][1], eyes["bob"][0]
    assert attempt(live.admin, "enroll", eyes["ann"][0], id="ann").json()["enrolled"] == 1
    assert draws_left(live.admin) == 4
    for name, route, frame, verdict, left in (
        ("a match", "verify", own, [], 4),
        ("a find", "identify", own, [], 4),
        ("a living stranger", "verify", other, [], 2),
        ("a failed search", "identify", other, [], 2),
        ("a picture", "verify", own, [FAILS], 2),
        ("a blink", "verify", own, [BLINKS], 2),
    ):
        kiosk = live.device("kiosk", name)
        verdicts[:] = verdict
        attempt(kiosk, route, frame, id="ann").raise_for_status()
        assert draws_left(kiosk) == left, name


def test_answers_that_were_never_asked_for_are_throttled_but_an_admins_searches_are_not(serve, eyes):
    live = serve(allowance=Allowance(at_once=1))
    live.recogniser.enroll("ann", eyes["ann"][0])
    for _ in range(6):
        assert live.admin.send_files("identify", eyes["bob"][0], challenge="made up").json()["reason"] == "not_live"
    assert_locked(live.admin.send_files("identify", eyes["bob"][0], challenge="made up"), "token")
    assert live.admin.send_files("identify", eyes["bob"][0]).json()["candidates"]


def test_a_failed_challenge_counts_against_the_id_and_a_blink_does_not(serve, eyes, verdicts):
    live = serve(backoff=Backoff(failures=1, first=600))
    live.recogniser.enroll("ann", eyes["ann"][0])
    kiosk, frame = live.device("kiosk"), eyes["ann"][1]
    verdicts[:] = [BLINKS]
    challenge = draw(kiosk)
    first, second = (kiosk.send_files("verify", frame, id="ann", challenge=challenge).json() for _ in range(2))
    assert (first["match"], first["reason"], first["retake"]) == (False, "look_again", [0])
    assert second["match"]
    for eye_id in ("ann", "nobody"):
        verdicts[:] = [FAILS]
        assert attempt(kiosk, "verify", frame, id=eye_id).json()["reason"] == "not_live"
        assert_locked(attempt(kiosk, "verify", frame, id=eye_id), "id")


def test_an_enrolment_that_fails_its_challenge_stores_nothing(serve, eyes, verdicts):
    live = serve()
    verdicts[:] = [BLINKS, FAILS]
    answers = [attempt(live.admin, "enroll", eyes["ann"][0], id="ann").json() for _ in range(2)]
    told = [[answer[name] for name in ("enrolled", "live", "reason", "retake")] for answer in answers]
    assert told == [[0, False, "look_again", [0]], [0, False, "not_live", []]]
    assert not live.recogniser.gallery.ids()


@pytest.mark.parametrize("name", ["throttle", "challenges"])
def test_no_challenge_is_drawn_or_judged_that_cannot_be_counted(live, eyes, verdicts, tmp_path, name):
    challenge = draw(live.door)
    (tmp_path / f"people.db-{name}").write_bytes(b"not a database" * 100)
    answer = live.door.send_files("verify", eyes["ann"][2], id="ann", challenge=challenge)
    assert [each.status_code for each in (answer, live.door.post("/v1/challenges"), live.nobody.get("/healthz"))] == [
        503
    ] * 3
    (tmp_path / f"people.db-{name}").unlink()
    assert attempt(live.door, "verify", eyes["ann"][2], id="ann").json()["match"]
