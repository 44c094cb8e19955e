"""What only a server can do wrong. Every URL here is that of the tests' own."""

import os
import re
import subprocess
import textwrap
import traceback
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import psycopg
import pytest

from experiments.postgres_server import programs
from sclera_keras import Gallery, InputError, Recogniser, errors
from sclera_keras.recogniser.gallery.failures import Backoff, Failures
from sclera_keras.recogniser.gallery.stores import pooled, transaction
from tests.samples import texture


def test_every_command_takes_a_url_and_prints_no_password(run, postgres, photographs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    url = postgres.new_database()
    key = ["--key", "first.key"]
    results = [
        run("gallery", "list", url, status=2),
        run("gallery", "create", url, "--trait", "sclera", "--protect", "keyed", *key, "--json"),
        run("enroll", url, "ann", photographs / "ann" / "0.jpg", *key),
        run("verify", url, "ann", photographs / "ann" / "1.jpg", *key),
        run("verify", url, "bob", photographs / "ann" / "1.jpg", *key, status=2),
        run("identify", url, photographs / "bob" / "1.jpg", *key, status=1),
        run("calibrate", url, photographs, "--far", 1e-12, *key),
        run("gallery", "rekey", url, photographs, "--old-key", "first.key", "--key", "second.key"),
        run("gallery", "upgrade", url),
        run("gallery", "copy", url, "copy.db"),
        run("gallery", "remove", url, "ann"),
    ]
    assert results[1].json["gallery"] == url.replace(f":{postgres.password}", "")
    assert not any(postgres.password in result.output for result in results)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["copy.db", "first.key", "second.key"]


@pytest.mark.parametrize(
    ("change", "error"),
    [
        (lambda url, password: url.replace(password, "hunter2"), errors.GalleryUnavailable),
        (lambda url, password: url.replace(f":{password}", "") + "?password=hunter2", errors.GalleryUnavailable),
        (lambda url, password: url.replace(password, "hunter2%zz"), InputError),
        (lambda url, password: url.replace(password, "a@hunter2"), InputError),
        (lambda url, password: url.replace(password, "hunter2/a"), InputError),
        (lambda url, password: url.replace(password, "hunter2?a"), InputError),
        (lambda url, password: url.replace(password, "hunter2").replace("://", ":/"), InputError),
        (lambda url, password: url.replace(password, "hunter2").replace("://", "+psycopg://"), InputError),
        (lambda url, password: "postgresql://sclera:hunter2/eyes", InputError),
    ],
)
def test_a_wrong_or_malformed_url_is_one_line_with_no_password(postgres, change, error, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(error) as caught:
        Recogniser(change(postgres.new_database(), postgres.password)).gallery.enroll("ann", texture(0))
    assert "\n" not in str(caught.value)
    assert not list(tmp_path.iterdir())
    assert "hunter2" not in "".join(traceback.format_exception(caught.value))


def test_a_crash_in_mid_enrolment_is_one_line_loses_nothing_confirmed_and_the_next_call_reconnects(postgres):
    gallery = Gallery(postgres.new_database())
    gallery.enroll("ann", texture(0))
    try:
        with pytest.raises(errors.GalleryUnavailable) as lost, transaction(gallery.path, write=True) as store:
            store.add("bob", store.templates("ann"))
            postgres.crash()
        with pytest.raises(errors.GalleryUnavailable) as refused:
            gallery.ids()
    finally:
        postgres.start()
    assert "\n" not in str(lost.value) + str(refused.value)
    assert postgres.password not in repr(gallery.path)
    assert gallery.ids() == {"ann": 1}
    assert gallery.enroll("bob", texture(1)) == 1


def test_a_writer_gives_up_on_a_lock_and_a_reader_never_waits(postgres, monkeypatch):
    monkeypatch.setattr("sclera_keras.recogniser.gallery.stores.postgres.LOCK_TIMEOUT", 0.05)
    gallery = Gallery(postgres.new_database())
    gallery.enroll("ann", texture(0))
    with transaction(gallery.path, write=True) as store:
        store.clear()
        assert gallery.ids() == {"ann": 1}
        with pytest.raises(errors.GalleryUnavailable, match="lock"):
            gallery.enroll("bob", texture(1))


def test_a_writer_waits_for_the_lock_longer_than_for_an_answer(postgres, monkeypatch):
    gallery = Gallery.create(postgres.new_database(), "periocular")
    with ThreadPoolExecutor(1) as threads, transaction(gallery.path, write=True) as store:
        with monkeypatch.context() as patch:
            patch.setattr("sclera_keras.recogniser.gallery.stores.store.ANSWER_TIMEOUT", 2)
            enrolment = threads.submit(gallery.enroll, "bob", texture(1))
            assert not wait([enrolment], timeout=2.5).done
        assert store.is_empty()
    assert enrolment.result() == 1


def test_a_frozen_writer_loses_its_lock_and_its_change(postgres, monkeypatch):
    gallery = Gallery(postgres.new_database())
    gallery.enroll("ann", texture(0))
    monkeypatch.setattr("sclera_keras.recogniser.gallery.stores.postgres.LONG_TIMEOUT", 1)
    with pytest.raises(errors.GalleryUnavailable), transaction(gallery.path, write=True) as store:
        monkeypatch.undo()
        store.remove("ann")
        gallery.enroll("bob", texture(1))
    assert gallery.ids() == {"ann": 1, "bob": 1}


def test_a_long_answer_that_keeps_coming_is_not_cut_off(postgres, monkeypatch):
    gallery = Gallery.create(postgres.new_database())
    with transaction(gallery.path) as store:
        monkeypatch.setattr("sclera_keras.recogniser.gallery.stores.store.ANSWER_TIMEOUT", 1)
        assert store.execute("SELECT repeat('x', 20000), pg_sleep(0.03) FROM generate_series(1, 50)").rowcount == 50


def test_a_change_is_on_disk_when_it_is_confirmed_whatever_the_servers_default(postgres):
    gallery = Gallery.create(postgres.new_database() + "?options=-csynchronous_commit%3Doff")
    with transaction(gallery.path, write=True) as store:
        assert store.execute("SHOW synchronous_commit").fetchone() == ("on",)


def test_a_child_process_does_not_use_its_parents_pool(postgres, monkeypatch):
    def back_end():
        with transaction(location) as store:
            return store.execute("SELECT pg_backend_pid()").fetchone()

    location = Gallery.create(postgres.new_database()).path
    with pooled(location, size=1):
        parents = back_end()
        with monkeypatch.context() as patch:
            patch.setattr(os, "getpid", os.getppid)
            assert back_end() != parents
        assert back_end() == parents


def test_the_role_of_compose_yaml_owns_one_schema_and_that_is_enough(postgres):
    url = postgres.new_database()
    compose = (Path(__file__).parents[3] / "compose.yaml").read_text("utf-8")
    script = textwrap.dedent(re.search(r"  role:\n    content: \|\n((?: {6}.*\n)+)", compose)[1])
    # The tests' superuser is `sclera`, and the image's is `postgres`.
    script = "CREATE ROLE postgres;\n" + re.sub(r"\bsclera\b", "door", script)
    command = [programs() / "psql", "--no-psqlrc", "--set", "ON_ERROR_STOP=1", url]
    subprocess.run(command, input=script, text=True, check=True, env={"POSTGRES_PASSWORD": "its-own"})
    url = url.replace(f"sclera:{postgres.password}", "door:its-own")
    with psycopg.connect(url) as connection, pytest.raises(psycopg.errors.InsufficientPrivilege):
        connection.execute("CREATE SCHEMA another")
    gallery = Gallery(url)
    assert gallery.enroll("ann", texture(0)) == 1
    assert Failures(gallery.path, Backoff()).settle("ann", is_match=False) == 0
    assert gallery.remove("ann") == 1
