"""Tokens and their roles."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from fastapi.routing import APIRoute

from experiments.service_process import ADMIN_TOKEN, serving
from sclera_keras import Gallery, Recogniser
from sclera_keras.recogniser.gallery.tokens import ROLES, NamedTokens
from sclera_keras.service.routes import ROUTERS
from tests.samples import sql

OPEN = ["GET /healthz", "HEAD /healthz"]
WHO_MAY = {
    "GET /v1/service": "admin verify kiosk monitor",
    "POST /v1/check": "admin verify kiosk",
    "POST /v1/challenges": "admin verify kiosk",
    "POST /v1/verify": "admin verify kiosk",
    "POST /v1/identify": "admin kiosk",
    "POST /v1/enroll": "admin",
    "GET /v1/ids": "admin",
    "DELETE /v1/ids": "admin",
    "GET /v1/templates": "admin",
    "GET /v1/export": "admin",
    "POST /v1/rename": "admin",
    "POST /v1/unlock": "admin",
    "GET /metrics": "admin monitor",
}


def outcome(answer):
    return answer.status_code, answer.json().get("code")


def test_every_route_against_every_role(serve):
    live = serve()
    paths = live.nobody.get("/openapi.json").json()["paths"]
    described = {f"{method.upper()} {path}" for path in paths for method in paths[path]}
    routes = [route for router in ROUTERS for route in router.routes if isinstance(route, APIRoute)]
    assert described | {f"{method} {route.path}" for route in routes for method in route.methods} == {*WHO_MAY, *OPEN}

    holders = [*((role, live.device(role)) for role in ROLES), ("admin", live.admin), ("verify", live.door)]
    named = holders[0][1].token
    strangers = [*map(live.holder_of, (None, "wrong", "admin", ADMIN_TOKEN[:-1], ADMIN_TOKEN + "x", named[:-1]))]
    for route, allowed in WHO_MAY.items():
        for role, holder in holders:
            answer = holder.request(*route.split())  # with no fields, so one that is let in may still complain
            assert answer.status_code in ((200, 415, 422) if role in allowed.split() else (403,)), (route, role)
        for stranger in strangers:
            answer = stranger.request(*route.split())
            assert outcome(answer) == (401, "unauthorized")
            assert answer.headers["WWW-Authenticate"] == "Bearer"
    assert live.nobody.get("/v1/ids", headers={"Authorization": b"Bearer \xe9"}).status_code == 401
    assert [live.nobody.request(*route.split()).status_code for route in OPEN] == [200, 200]


def test_two_servers_take_a_new_token_and_refuse_a_revoked_one_at_once(serve, new_location):
    location = new_location()
    first, second = serve(location), serve(location)
    door = first.device("kiosk", "Front door")
    doors = [door, second.holder_of(door.token)]
    for each in doors:
        described = each.get("/v1/service").json()
        assert [described[name] for name in ("name", "role", "trait", "reads_vessels")] == [
            "Front door",
            "kiosk",
            "sclera",
            True,
        ]
    NamedTokens(Gallery(location)).revoke("Front door")
    assert [each.get("/v1/service").status_code for each in doors] == [401, 401]
    assert first.admin.get("/v1/service").json()["name"] == "SCLERA_KERAS_ADMIN_TOKEN"
    assert [line["token"] for line in first.audit()] == [*["Front door"] * 2, None, None, "SCLERA_KERAS_ADMIN_TOKEN"]
    assert door.token not in first.settings.audit_log.read_text()


def test_no_named_token_is_let_in_or_signed_out_while_the_gallery_is_away(serve, tmp_path):
    live = serve()
    holders = [live.device("admin"), live.holder_of("wrong")]
    assert holders[0].get("/metrics").status_code == 200
    (tmp_path / "people.db").rename(tmp_path / "aside")
    assert [outcome(each.get("/metrics")) for each in holders] == [(503, "no_gallery")] * 2
    assert "sclera_keras_ids NaN" in live.admin.get("/metrics").text
    (tmp_path / "aside").rename(tmp_path / "people.db")
    assert [each.get("/metrics").status_code for each in holders] == [200, 401]


def test_a_role_that_was_raised_without_the_key_lets_nobody_in(serve, robust, tmp_path):
    path = tmp_path / "people.db"
    sealed = Recogniser.create(path, protect="sealed", key=tmp_path / "key", open_pipeline=lambda preset: robust)
    kiosk = serve(sealed).device("kiosk", "door")
    assert outcome(kiosk.get("/v1/ids")) == (403, "forbidden")
    sql(path, "UPDATE settings SET value = replace(value, 'kiosk', 'admin') WHERE name = 'tokens'")
    assert outcome(kiosk.get("/v1/ids")) == (503, "damaged_file")


def test_wrong_tokens_that_wait_for_the_gallery_take_no_place_and_get_503(serve, monkeypatch, wait_until):
    live = serve(threads=1)
    release, asked = threading.Event(), []
    monkeypatch.setattr("sclera_keras.service.callers.TIMEOUT", 1)
    monkeypatch.setattr(NamedTokens, "find", lambda tokens, offered: asked.append(offered) or release.wait(120))
    wrong = live.holder_of("wrong")
    try:
        with ThreadPoolExecutor(6) as threads:
            answers = [threads.submit(wrong.post, "/v1/challenges") for _ in range(6)]
            wait_until(lambda: len(asked) == 2)
            assert live.door.post("/v1/challenges").status_code == 200
        assert [outcome(answer.result()) for answer in answers] == [(503, "unresponsive")] * 6
        assert len(asked) == 2
    finally:
        release.set()


@pytest.mark.parametrize("role", ["admin", "kiosk"])
def test_serve_makes_no_token_for_a_gallery_that_has_its_own(caller, tmp_path, role):
    gallery = Gallery.create(tmp_path / "people.db")
    token = NamedTokens(gallery).add("first", role)
    with serving(gallery.path, log=tmp_path / "log", variables={}) as served:
        assert "token" not in served.link
        assert caller(served.url, token).get("/v1/service").json()["role"] == role
    assert ("no admin token" in (tmp_path / "log").read_text()) == (role != "admin")
