"""Photographs in JSON, under the limits of a form."""

import base64
import json

import pytest

from sclera_keras.service import Limits

JSON = {"Content-Type": "application/json"}


def outcome(answer):
    return answer.status_code, answer.json().get("code")


def test_json_gets_the_answers_of_a_form(live, eyes, dark):
    probe = eyes["ann"][2]
    for route, fields in (("verify", {"id": "ann"}), ("identify", {"top": 1})):
        answer = live.admin.send_json(route, probe, **fields).json()
        assert answer["match"]
        assert answer == live.admin.send_files(route, probe, **fields).json()
    enrolled = live.admin.send_json("enroll", eyes["bob"][0], dark, id="bob", strict=False, challenge=None).json()
    assert (enrolled["enrolled"], enrolled["refused"]) == (1, ["photographs[1]"])
    content = probe.read_bytes()
    for text in (
        f"data:image/jpeg;base64,{base64.b64encode(content).decode()}",
        base64.encodebytes(content).decode(),
        base64.urlsafe_b64encode(content).decode().rstrip("="),
    ):
        body = json.dumps({"photographs": [text]}).encode("utf-8-sig")
        assert live.door.post("/v1/check", content=body, headers=JSON).json()["usable"]


def test_a_string_is_never_opened_or_repeated(serve, eyes, tmp_path, monkeypatch):
    live = serve()
    monkeypatch.chdir(tmp_path)
    (tmp_path / "eyes").write_bytes(eyes["ann"][0].read_bytes())  # a name that is valid base64 too
    path = eyes["ann"][0]
    for text in ("eyes", str(path), path.as_uri(), f"{live.url}/v1/ids", "data:,secret", "sécret", "c2VjcmV0" * 99):
        answer = live.door.post("/v1/check", json={"photographs": [text]})
        assert outcome(answer) == (422, "unreadable")
        assert answer.json()["message"].startswith("photographs[0]: ")
        assert text[-4:] not in answer.text
    assert {line["route"] for line in live.audit()} == {"/v1/check"}


def test_json_has_the_limits_of_a_form(serve, monkeypatch):
    live = serve(limits=Limits(megabytes=1, files=2, megapixels=5))
    monkeypatch.setattr(live.recogniser, "check", pytest.fail)
    chunks = iter([b'{"photographs": ["', *[b"A" * 100_000] * 11])
    assert outcome(live.door.post("/v1/check", content=chunks, headers=JSON)) == (413, "too_large")
    assert outcome(live.door.send_json("check", bytes(800_000))) == (413, "too_large")
    assert outcome(live.door.send_json("check", b"a", b"b", b"c")) == (413, "too_many_files")
    assert outcome(live.door.send_json("check", *[b"P5 2000 2000 255 "] * 2)) == (413, "too_large")
    assert outcome(live.door.send_json("check", b"a", more=[[]] * 100_000)) == (413, "too_large")
    assert outcome(live.admin.post("/v1/unlock", json={"id": "x" * 100_000})) == (413, "too_large")
    assert live.app.state.service.admission.bytes_held == 0


def test_malformed_json_is_a_4xx_that_quotes_none_of_it(serve):
    live = serve()
    for route in ("verify", "rename", "unlock"):
        for body in (b"", b'{"id": "secret', b"\xffsecret", b"[" * 1500, b'{"id": "\\ud800secret"}'):
            answer = live.admin.post(f"/v1/{route}", content=body, headers=JSON)
            assert outcome(answer) == (400, "malformed_upload")
            assert "secret" not in answer.text
        for fields in (["secret"], {"id": ["secret"], "photographs": ["AA"]}, {"id": 7, "photographs": "secret"}):
            answer = live.admin.post(f"/v1/{route}", json=fields)
            assert outcome(answer) == (422, "invalid_input")
            assert "secret" not in answer.text
    for value in ("9" * 4300, "9" * 4301, "-" + "9" * 4300, "1e999", "NaN", "[" * 150 + "]" * 150, '{"a": null}'):
        for name in ("id", "top", "explain", "challenge"):
            body = f'{{"photographs": ["AA"], "id": "ann", "{name}": {value}}}'
            route = "identify" if name == "top" else "verify"
            assert live.admin.post(f"/v1/{route}", content=body, headers=JSON).status_code in (400, 422)
    twice = live.admin.post("/v1/verify?id=bob", json={"id": "ann", "photographs": ["AA"]})
    assert "twice" in twice.json()["message"]
    assert outcome(live.admin.post("/v1/rename", data={"id": "a", "new_id": "b"})) == (415, "not_json")
