"""`serve` as a program."""

import http.client
import json
import re
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import count
from urllib.parse import urlsplit

import httpx
import pytest

from experiments.service_process import ADMIN_TOKEN, VERIFY_TOKEN, serving
from sclera_keras.recogniser.gallery import Gallery


def test_the_demo_shows_a_match_a_stranger_and_a_refusal_and_leaves_nothing(caller, tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    with serving("--demo", log=tmp_path / "log", variables={"TMPDIR": str(scratch)}) as served:
        token = re.fullmatch(r"http://127\.0\.0\.1:\d+/#token=([\w-]{32})", served.link)[1]
        admin = caller(served.url, token)
        answers = {}
        for sample in admin.get("/v1/service").json()["samples"]:
            jpeg = admin.get(f"/samples/{sample['name']}.jpg").content
            answers[sample["name"]] = admin.send_files(sample["use"], jpeg, id=sample["id"]).json()
        assert sorted(path.name for path in scratch.rglob("*.*")) == [
            "demo.db",
            "demo.db-challenges",
            "demo.db-failures",
            "demo.db-throttle",
        ]
        served.process.terminate()
        assert served.process.wait() == 0
    assert answers["same"]["match"]
    assert not answers["stranger"]["match"]
    assert not answers["stranger"]["reason"]
    assert "focus" in answers["blurred"]["advice"]
    assert answers["new"]["enrolled"] == 1
    assert answers["again"]["code"] == "doubtful_enrolment"
    log = (tmp_path / "log").read_text()
    assert "erased when the demo stops" in log
    assert token not in log
    assert not list(scratch.iterdir())


def test_sigterm_finishes_what_has_begun_and_takes_no_more(caller, eyes, tmp_path, wait_until):
    request = httpx.Request("POST", "/", data={"id": "ann"}, files={"photographs": eyes["ann"][0].read_bytes()})
    body = request.read()
    with serving(tmp_path / "new" / "people.db", log=tmp_path / "log") as served:
        assert "token" not in served.link
        address = ("127.0.0.1", urlsplit(served.url).port)
        begun = http.client.HTTPConnection(*address)
        begun.request("POST", "/v1/enroll", body[:100], {**request.headers, "Authorization": f"Bearer {ADMIN_TOKEN}"})
        admin = caller(served.url, ADMIN_TOKEN)
        wait_until(lambda: "requests_in_progress 1.0" in admin.get("/metrics").text)
        served.process.terminate()

        def is_closed():
            with socket.socket() as probe:
                return probe.connect_ex(address) != 0

        wait_until(is_closed)
        begun.send(body[100:])
        assert json.load(begun.getresponse())["enrolled"] == 1
        begun.close()
        assert served.process.wait() == 0
    assert Gallery(tmp_path / "new" / "people.db").ids() == {"ann": 1}
    announcement, line = (tmp_path / "log").read_text().splitlines()
    assert "an empty one has been made" in announcement
    assert json.loads(line)["outcome"] == "enrolled"


def test_two_servers_on_one_postgresql_agree_and_a_kill_loses_no_confirmed_enrolment(
    postgres, caller, eyes, tmp_path, wait_until
):
    database, numbers, confirmed, stop = postgres.new_database(), count(), [], threading.Event()

    def keep_enrolling(admin):
        while not stop.is_set():
            eye_id = f"id{next(numbers)}"
            try:
                answer = admin.send_files("enroll", *eyes["bob"][:2], id=eye_id, force="true")
            except httpx.TransportError:
                return
            assert answer.json()["photographs_held"] == 2
            confirmed.append(eye_id)

    with ExitStack() as stack, ThreadPoolExecutor(6) as threads:
        stack.callback(stop.set)
        starts = [threads.submit(stack.enter_context, serving(database, log=tmp_path / "log")) for _ in range(2)]
        doomed, survivor = (start.result() for start in starts)  # both have tried to make the gallery
        admins = [caller(each.url, ADMIN_TOKEN) for each in (doomed, survivor)]
        admins[0].send_files("enroll", *eyes["ann"][:2], id="ann")
        for file, is_match in ((eyes["ann"][2], True), (eyes["cy"][0], False)):
            first, second = (admin.send_files("verify", file, id="ann").json() for admin in admins)
            assert first == second
            assert first["match"] == is_match

        writers = [threads.submit(keep_enrolling, admins[number]) for number in (0, 0, 0, 1)]
        try:
            wait_until(lambda: len(confirmed) >= 8)
            doomed.process.kill()
            wait_until(lambda: len(confirmed) >= 12)
        finally:
            stop.set()
        for writer in writers:
            writer.result()
        held = {entry["id"]: entry["photographs"] for entry in admins[1].get("/v1/ids").json()["eyes"]}
        assert set(confirmed) <= set(held)
        assert set(held.values()) == {2}
        door = caller(survivor.url, VERIFY_TOKEN)
        assert all(door.send_files("verify", eyes["bob"][2], id=eye_id).json()["match"] for eye_id in confirmed)


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ([], "give a GALLERY"),
        (["a.db", "--demo"], "not both"),
        (["a.db", "--allow-origin", "*"], "an origin is"),
        (["a.db", "--preset", "none"], "none"),
        (["a.db", "--port", "TAKEN"], "Address already in use"),
    ],
)
def test_it_says_in_a_line_why_it_cannot_start(run, tmp_path, monkeypatch, arguments, complaint):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *given: None)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        arguments = [taken.getsockname()[1] if each == "TAKEN" else each for each in arguments]
        assert complaint in run("serve", "--port", 0, *arguments, status=2).stderr.splitlines()[-1]
    assert not list(tmp_path.iterdir())
