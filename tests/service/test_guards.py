import http.client
import json
import re
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from experiments.service_process import VERIFY_TOKEN
from sclera_keras.errors import InputError
from sclera_keras.io.images import encode_png
from sclera_keras.recogniser import Check
from sclera_keras.service import Limits, Settings, Tokens

FORM = "multipart/form-data; boundary=b"
PART = b'--b\r\nContent-Disposition: form-data; name="photographs"; filename="a.png"\r\n\r\n'
TINY = encode_png(np.zeros((8, 8), np.uint8))


def problem(answer):
    assert answer.json()["message"]
    return answer.status_code, answer.json()["code"]


def begin(live, length, token=VERIFY_TOKEN):
    """A request whose headers have gone, and none of its body."""
    connection = http.client.HTTPConnection("127.0.0.1", live.port, timeout=60)
    headers = {"Authorization": f"Bearer {token}", "Content-Type": FORM, "Content-Length": length}
    connection.request("POST", "/v1/check", headers=headers)
    return connection


def ending(connection):
    answer = connection.getresponse()
    result = answer.status, json.load(answer)["code"]
    connection.close()
    return result


def test_a_token_that_is_not_set_lets_nobody_in(monkeypatch):
    monkeypatch.setenv("SCLERA_KERAS_ADMIN_TOKEN", "")
    monkeypatch.setenv("SCLERA_KERAS_VERIFY_TOKEN", "from-a-file\n")
    tokens = Tokens.from_environment()
    assert [tokens.role_of(each) for each in ("", "from-a-file")] == [None, "verify"]
    assert "from-a-file" not in repr(Settings(tokens))
    for wrong in (("same", "same"), ("é", "")):
        with pytest.raises(InputError):
            Tokens(*wrong)


def test_other_origins_are_refused_unless_listed(serve):
    live = serve(origins=["https://App.example/"])
    for origin in ("https://evil.example", "null", "https://app.example.evil.example", "http://127.0.0.1:1"):
        answer = live.admin.get("/v1/ids", headers={"Origin": origin})
        assert problem(answer) == (403, "origin_refused") and "Access-Control-Allow-Origin" not in answer.headers
    assert live.admin.get("/v1/ids", headers={"Origin": live.url}).status_code == 200
    through_a_proxy = {"Origin": "https://door.example", "Sec-Fetch-Site": "same-origin"}
    assert live.admin.get("/v1/ids", headers=through_a_proxy).status_code == 200
    asking = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization"}
    allowed = live.nobody.options("/v1/verify", headers={"Origin": "https://app.example", **asking})
    assert allowed.status_code == 200 and allowed.headers["Access-Control-Allow-Origin"] == "https://app.example"
    for wrong in ("*", "app.example", "https://app.example/page"):
        with pytest.raises(InputError, match="an origin is"):
            Settings(Tokens(), origins=[wrong])


def test_the_page_has_a_strict_policy_and_names_no_other_host(serve):
    live = serve()
    page = live.nobody.get("/")
    policy = page.headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy
    assert not re.search(r"//\w", page.text)
    for path in ("/docs", "/page/index.html", "/page/..%2Fapp.py", "/samples/same.jpg"):
        assert problem(live.nobody.get(path)) == (404, "not_found")


def test_a_request_is_refused_by_its_headers_before_any_body_is_sent(serve):
    live = serve()
    assert ending(begin(live, 65_000_000)) == (413, "too_large")
    assert ending(begin(live, 1000, "wrong")) == (401, "unauthorized")


def test_limits_on_bytes_pixels_and_files_come_before_the_work(serve, monkeypatch):
    live = serve(limits=Limits(megabytes=1, files=2, megapixels=5))
    monkeypatch.setattr(live.recogniser, "check", pytest.fail)
    chunks = iter([PART, *[bytes(100_000)] * 11])
    assert problem(live.door.post("/v1/check", content=chunks, headers={"Content-Type": FORM})) == (413, "too_large")
    assert problem(live.door.send_files("check", TINY, TINY, TINY)) == (413, "too_many_files")
    assert problem(live.door.send_files("check", b"P5 20000 20000 255 ")) == (413, "too_large")
    assert problem(live.door.send_files("check", *[b"P5 2000 2000 255 "] * 2)) == (413, "too_large")


def test_bad_input_is_a_4xx_that_names_the_cause(live, eyes):
    photograph = eyes["ann"][2].read_bytes()
    for content in (b"", b"text", photograph[:3000], b"\0\0\0\x18ftypmp42"):
        answer = live.door.send_files("verify", content, id="ann")
        assert problem(answer) == (422, "unreadable") and answer.json()["message"].startswith("upload.jpg: ")
    for eye_id in ("", " ", "a\nb", "x" * 257):
        assert problem(live.door.send_files("verify", photograph, id=eye_id)) == (422, "invalid_id")
    for fields in ({}, {"id": ["ann", "bob"]}, {"id": "ann", "explain": "perhaps"}, {"id": "ann", "photographs": "/"}):
        assert problem(live.door.send_files("verify", photograph, **fields)) == (422, "invalid_input")
    assert problem(live.door.post("/v1/verify?id=ann", files={"photo": photograph})) == (422, "invalid_input")
    assert problem(live.door.post("/v1/verify", data={"id": "ann"})) == (415, "not_multipart")
    for kind, body in ((FORM, b"nonsense"), ("multipart/form-data", PART), (FORM, b"--b\r\nA: b\r\n\r\n")):
        answer = live.door.post("/v1/check", content=body, headers={"Content-Type": kind})
        assert problem(answer) == (400, "malformed_upload")


def test_a_files_name_is_never_opened(live, eyes):
    answer = live.door.post("/v1/verify?id=ann", files={"photographs": (str(eyes["ann"][2]), b"")})
    assert problem(answer) == (422, "unreadable")


def test_a_large_upload_is_never_spooled(live, eyes, monkeypatch):
    monkeypatch.setattr(tempfile, "TemporaryFile", pytest.fail)
    padded = eyes["ann"][2].read_bytes() + bytes(20_000_000)
    assert live.door.send_files("verify", padded, id="ann").json()["match"]


def test_past_the_queue_comes_503_at_once_and_those_who_left_cost_nothing(serve, monkeypatch, wait_until):
    live = serve(threads=1, limits=Limits(waiting=2))
    admission, release, calls = live.app.state.service.admission, threading.Event(), []
    monkeypatch.setattr(live.recogniser, "check", lambda *files: calls.append(1) or (release.wait(60) and Check(())))
    body = PART + TINY + b"\r\n--b--\r\n"
    with ThreadPoolExecutor() as threads:
        first = threads.submit(live.door.send_files, "check", TINY)
        wait_until(lambda: calls)
        leaver = begin(live, len(body))
        leaver.send(body)
        second = threads.submit(live.door.send_files, "check", TINY)
        wait_until(lambda: admission.requests == 3)
        leaver.close()
        turned_away = live.admin.send_files("check", TINY)
        health = live.nobody.get("/healthz")
        release.set()
    assert problem(turned_away) == problem(health) == (503, "busy") and turned_away.headers["Retry-After"]
    assert first.result().status_code == second.result().status_code == 200
    wait_until(lambda: admission.requests == 0)
    assert len(calls) == 2 and live.nobody.get("/healthz").status_code == 200


def test_waiting_uploads_share_a_budget_of_bytes(serve, wait_until):
    live = serve(limits=Limits(megabytes_held=0.01))
    assert live.door.send_files("check", TINY + bytes(20_000)).status_code == 200
    slow = begin(live, 20_000)
    slow.send(PART + bytes(9000))
    admission = live.app.state.service.admission
    wait_until(lambda: admission.bytes_held == len(PART) + 9000)
    assert live.door.send_files("check", TINY + bytes(2000)).status_code == 503
    slow.close()
    wait_until(lambda: admission.bytes_held == 0)
    assert live.door.send_files("check", TINY + bytes(2000)).status_code == 200


def test_an_upload_that_stalls_gives_up_its_place(serve):
    live = serve(limits=Limits(upload_seconds=0.05))
    assert ending(begin(live, 1000)) == (408, "upload_timeout")
    assert live.app.state.service.admission.requests == 0


def test_each_default_limit_takes_just_that_much(serve, monkeypatch):
    live = serve()
    monkeypatch.setattr(live.recogniser, "check", lambda *files: Check(()))
    ending = b"\r\n--b--\r\n"
    body = (PART + TINY).ljust(64_000_000 - len(ending), b"\0") + ending
    for extra, status in ((0, 200), (1, 413)):
        answers = [
            live.door.post("/v1/check", content=body + b" " * extra, headers={"Content-Type": FORM}),
            live.door.send_files("check", *[TINY] * (16 + extra)),
            live.door.send_files("check", *[b"P5 8000 10000 255 "] * 3, *[TINY] * extra),
        ]
        assert [answer.status_code for answer in answers] == [status] * 3
