import json
import os
import shutil

import httpx

from experiments.service_process import serving
from sclera_keras import Gallery
from sclera_keras.recogniser.gallery.failures import Backoff, Failures
from sclera_keras.recogniser.gallery.tokens import NamedTokens


def lines_of(log):
    return [(each["route"], each["outcome"], each["id"]) for each in map(json.loads, log.read_text().splitlines())]


def test_a_sealed_gallerys_people_and_their_audit_log(run, photographs, new_location, tmp_path, monkeypatch):
    gallery, key, log = new_location(), ("--key", tmp_path / "eyes.key"), tmp_path / "audit.jsonl"
    monkeypatch.setenv("SCLERA_KERAS_AUDIT_LOG", str(log))
    people = shutil.copytree(photographs, tmp_path / "people", ignore=shutil.ignore_patterns("2.jpg", "cy"))
    (people / "empty").mkdir()
    assert run("gallery", "create", gallery, "--protect", "sealed", *key, "--json").json["trait"] == "sclera"
    assert "key is missing" in run("gallery", "import", gallery, people, status=2).stderr
    imported = run("gallery", "import", gallery, people, *key, "--json", status=2).json
    assert imported["enrolled"] == ["ann", "bob"]
    assert [(each["id"], each["reason"]) for each in imported["left_out"]] == [("empty", "no_photographs")]
    (people / "empty").rmdir()
    assert run("gallery", "import", gallery, people, *key, "--json").json["unchanged"] == ["ann", "bob"]

    first, second = run("gallery", "show", gallery, "ann", "--json").json["templates"]
    assert list(first) == ["number", "enrolled_at", "side"]
    run("gallery", "remove", gallery, "bob", "--template", first["number"], status=2)
    run("gallery", "remove", gallery, "ann", "--template", first["number"])
    assert run("gallery", "show", gallery, "ann", *key, "--json").json["templates"] == [second]
    run("enroll", gallery, "bob", photographs / "cy" / "0.jpg", "--replace", *key, status=2)
    run("enroll", gallery, "bob", photographs / "bob" / "2.jpg", "--replace", *key)
    run("gallery", "rename", gallery, "ann", "bob", *key, status=2)
    run("gallery", "rename", gallery, "ann", "anne", *key)
    assert Gallery(gallery).ids() == {"anne": 1, "bob": 1}

    export = tmp_path / "anne.json"
    run("gallery", "show", gallery, "anne", "--out", export, status=2)
    run("gallery", "show", gallery, "anne", "--out", export, *key)
    run("gallery", "show", gallery, "bob", "--out", export, *key, status=2)
    assert json.loads(export.read_text())["id"] == "anne"
    assert os.name == "nt" or export.stat().st_mode & 0o077 == 0

    failures = Failures(Gallery(gallery).path, Backoff(failures=1))
    failures.settle("anne", is_match=False)
    assert failures.admit("anne")
    run("gallery", "unlock", gallery, "anne")
    assert not failures.admit("anne")
    assert lines_of(log) == [
        ("gallery create", "created", None),
        ("gallery import", "enrolled", "ann"),
        ("gallery import", "enrolled", "bob"),
        ("gallery remove", "unknown_template", "bob"),
        ("gallery remove", "removed", "ann"),
        ("enroll", "doubtful_enrolment", "bob"),
        ("enroll", "replaced", "bob"),
        ("gallery rename", "doubtful_enrolment", "ann"),
        ("gallery rename", "renamed", "ann"),
        ("gallery show", "missing_key", "anne"),
        ("gallery show", "exported", "anne"),
        ("gallery unlock", "unlocked", "anne"),
    ]


def test_a_token_is_shown_once_and_nowhere_else(run, tmp_path):
    gallery, log = tmp_path / "eyes.db", ("--audit-log", tmp_path / "audit.jsonl")
    run("gallery", "create", gallery)
    token = run("token", "add", gallery, "door", "--role", "kiosk", *log, "--json").json["token"]
    assert NamedTokens(Gallery(gallery)).find(token).role == "kiosk"
    listed = run("token", "list", gallery, "--json")
    assert [list(each) for each in listed.json["tokens"]] == [["name", "role", "created_at"]]
    assert "tokens" not in run("gallery", "list", gallery, "--json").json["settings"]
    mistaken = run("token", "revoke", gallery, token, *log, status=2)
    run("token", "revoke", gallery, "door", *log)
    assert NamedTokens(Gallery(gallery)).find(token) is None
    assert token not in listed.output + mistaken.output + log[1].read_text()


def test_a_log_that_cannot_be_opened_stops_the_change(run, tmp_path):
    gallery = Gallery.create(tmp_path / "eyes.db")
    run("token", "add", gallery.path, "door", "--role", "admin", "--audit-log", gallery.path / "log", status=2)
    assert NamedTokens(gallery).list() == []


def test_a_running_server_follows_a_restore(run, photographs, new_location, tmp_path):
    gallery, backup, probe = new_location(), tmp_path / "backup.db", photographs / "ann" / "1.jpg"
    old, new = tmp_path / "old.key", tmp_path / "new.key"
    run("enroll", gallery, "ann", photographs / "ann" / "0.jpg")
    stolen = run("token", "add", gallery, "stolen", "--role", "verify", "--json").json["token"]
    run("gallery", "rekey", gallery, "--protect", "sealed", "--key", old)
    run("gallery", "copy", gallery, backup)
    run("gallery", "rekey", gallery, "--old-key", old, "--key", new)
    door = run("token", "add", gallery, "door", "--role", "verify", "--key", new, "--json").json["token"]
    with serving(gallery, "--key", str(new), log=tmp_path / "log") as server:

        def verify(token):
            how = {
                "data": {"id": "ann"},
                "files": {"photographs": probe.read_bytes()},
                "trust_env": False,
                "timeout": 60,
            }
            return httpx.post(f"{server.url}/v1/verify", headers={"Authorization": f"Bearer {token}"}, **how)

        run("token", "revoke", gallery, "stolen", "--key", new)
        run("gallery", "remove", gallery, "ann")
        restore = ("gallery", "restore", gallery, backup, "--key", new, "--backup-key", old, "--json")
        refused = run(*restore, status=2)
        assert [(each["code"], each["id"]) for each in refused.json["warnings"]] == [("returns", "ann")]
        assert verify(door).json()["match"] is False
        assert run(*restore, "--force").json == refused.json | {"restored": True}
        assert verify(door).json()["match"] is True
        assert verify(stolen).status_code == 401
