"""The service fails closed, and in time. Each outage is staged on a server or a file of the test's own."""

import os
import resource
import signal
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from urllib.parse import urlsplit

import psycopg
import pytest

from experiments.service_process import ADMIN_TOKEN, VERIFY_TOKEN, serving
from sclera_keras import Recogniser, ServedPipeline, errors
from sclera_keras.recogniser.gallery.stores import side_table, transaction
from sclera_keras.recogniser.gallery.stores.postgres import PostgresStore
from sclera_keras.service import Limits

ANSWER_TIMEOUT = "sclera_keras.recogniser.gallery.stores.store.ANSWER_TIMEOUT"


class Relay:
    """Passes TCP on to a port on loopback. While it `is_gone` it takes connections and bytes, and answers nothing."""

    def __init__(self, stack, port):
        self.is_gone = False
        self._stack = stack
        self._target = port
        self._listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with suppress(OSError):
            while True:
                near = self._stack.enter_context(self._listener.accept()[0])
                far = self._stack.enter_context(socket.create_connection(("127.0.0.1", self._target)))
                for ends in ((near, far), (far, near)):
                    threading.Thread(target=self._pass_on, args=ends, daemon=True).start()

    def _pass_on(self, source, sink):
        with suppress(OSError):
            while piece := source.recv(65536):
                if not self.is_gone:
                    sink.sendall(piece)
            sink.shutdown(socket.SHUT_WR)


@pytest.fixture
def shared(postgres, serve, eyes):
    """Two threads on PostgreSQL, with `ann` enrolled."""
    live = serve(postgres.new_database(), threads=2)
    live.recogniser.enroll("ann", eyes["ann"][0])
    return live


@pytest.fixture
def verify(eyes):
    return lambda door, who="ann": door.send_files("verify", eyes[who][1], id="ann")


def test_a_new_gallery_is_announced_and_on_a_full_disk_no_guess_is_answered(caller, eyes, verify, tmp_path):
    with serving(tmp_path / "people.db", log=tmp_path / "log") as served:
        assert "people.db: there was no such gallery, so an empty one has been made" in (tmp_path / "log").read_text()
        caller(served.url, ADMIN_TOKEN).send_files("enroll", eyes["ann"][0], id="ann")
        door = caller(served.url, VERIFY_TOKEN)
        room = resource.prlimit(served.process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(served.process.pid, resource.RLIMIT_FSIZE, (0, room[1]))
        right, wrong, health = verify(door), verify(door, "bob"), door.get("/healthz")
        assert [right.status_code, wrong.status_code, health.status_code] == [503] * 3
        assert right.json() == wrong.json()
        resource.prlimit(served.process.pid, resource.RLIMIT_FSIZE, room)
        assert verify(door).json()["match"]
        assert door.get("/healthz").status_code == 200


def test_a_gallery_that_is_there_is_not_announced(serve, caplog):
    serve()
    caplog.clear()
    serve()
    assert "has been made" not in caplog.text


def test_nothing_is_judged_while_postgresql_can_count_nothing(shared, verify, monkeypatch):
    with psycopg.connect(shared.recogniser.gallery.path.url) as owner:
        owner.execute("CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END'")
        owner.execute("CREATE TRIGGER no_room BEFORE INSERT ON sclera_keras.failures EXECUTE FUNCTION no_room()")
    monkeypatch.setattr(shared.recogniser, "verify", lambda *given, **how: 1 / 0)
    assert verify(shared.door).status_code == 503
    assert shared.nobody.get("/healthz").status_code == 503


def test_a_gallery_that_is_moved_away_with_its_folder_is_not_made_again(serve, verify, eyes, tmp_path):
    live = serve(tmp_path / "data" / "people.db")
    (tmp_path / "data").rename(tmp_path / "aside")
    enrolment = live.admin.send_files("enroll", eyes["ann"][0], id="ann")
    for answer in (enrolment, verify(live.door), live.nobody.get("/healthz")):
        assert (answer.status_code, answer.json()["code"]) == (503, "no_gallery")
    assert not (tmp_path / "data").exists()


def test_a_damaged_file_of_counts_names_a_way_out_that_works(serve, live, verify, tmp_path):
    counts = tmp_path / "people.db-failures"
    counts.write_bytes(b"not a database" * 100)
    assert verify(live.door).status_code == 503
    assert live.nobody.get("/healthz").status_code == 503
    with pytest.raises(errors.GalleryUnavailable, match=r"people\.db-failures: .* delete it"):
        serve()
    counts.unlink()
    assert verify(live.door).json()["match"]


def test_back_ends_that_stop_in_mid_query_cost_only_their_own_requests(shared, verify, monkeypatch, wait_until):
    stopped, settings = [], PostgresStore.settings

    def stop_and_ask(store):
        if threading.current_thread().name.startswith("recogniser"):
            stopped.append(store.execute("SELECT pg_backend_pid()").fetchone()[0])
            os.kill(stopped[-1], signal.SIGSTOP)
        return settings(store)

    try:
        with monkeypatch.context() as patch, ThreadPoolExecutor(2) as threads:
            patch.setattr(ANSWER_TIMEOUT, 3)
            patch.setattr("sclera_keras.service.health.TIMEOUT", 0)
            patch.setattr(PostgresStore, "settings", stop_and_ask)
            answers = [threads.submit(verify, shared.door) for _ in range(2)]
            wait_until(lambda: len(stopped) == 2)
            assert "no thread has come free" in shared.nobody.get("/healthz").json()["message"]
            assert [answer.result().json()["code"] for answer in answers] == ["gallery_unavailable"] * 2
        assert verify(shared.door).json()["match"]
        assert shared.nobody.get("/healthz").status_code == 200
    finally:
        for pid in stopped:
            os.kill(pid, signal.SIGCONT)


def test_a_host_that_vanishes_gives_503_until_it_is_back(postgres, serve, eyes, verify, monkeypatch, wait_until):
    url = postgres.new_database()
    with ExitStack() as stack:
        relay = Relay(stack, urlsplit(url).port)
        url = url.replace(f":{urlsplit(url).port}/", f":{relay.port}/")
        monkeypatch.setattr(ANSWER_TIMEOUT, 2)
        live = serve(url)
        wait_until(lambda: live.admin.send_files("enroll", eyes["ann"][0], id="ann").status_code == 200)
        relay.is_gone = True
        assert verify(live.door).status_code == 503
        assert live.nobody.get("/healthz").status_code == 503
        with pytest.raises(errors.GalleryUnavailable, match="timeout"):  # another URL, and so not the pool's
            Recogniser(f"{url}?application_name=command").gallery.ids()
        relay.is_gone = False
        wait_until(lambda: verify(live.door).json().get("match"))
        live.stop()


def test_a_server_that_is_frozen_while_it_counts_and_writes_does_not_stop_its_twin(shared, eyes, verify, wait_until):
    location = shared.recogniser.gallery.path
    assert not verify(shared.door, "bob").json()["match"]
    with ThreadPoolExecutor(2) as threads:
        with side_table(location, "failures", "") as execute, transaction(location, write=True):
            assert execute("UPDATE failures SET count = count + 1").rowcount == 1
            enrolment = threads.submit(shared.admin.send_files, "enroll", eyes["bob"][0], id="bob")
            removal = threads.submit(shared.admin.delete, "/v1/ids?id=nobody")
            wait_until(lambda: shared.app.state.service.admission.requests == 1)
            assert not verify(shared.door, "bob").json()["match"]
            assert verify(shared.door).json()["match"]
            assert shared.nobody.get("/healthz").status_code == 200
        assert (enrolment.result().status_code, removal.result().status_code) == (200, 404)


def test_connections_are_reused_and_replaced_when_they_are_lost(shared, verify):
    others = "FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
    with psycopg.connect(shared.recogniser.gallery.path.url, autocommit=True) as owner:
        verify(shared.door)
        before = owner.execute(f"SELECT pid {others}").fetchall()
        verify(shared.door)
        assert before
        assert set(before) <= set(owner.execute(f"SELECT pid {others}"))
        owner.execute(f"SELECT pg_terminate_backend(pid, 60000) {others}")
    assert verify(shared.door).json()["match"]


def test_a_request_whose_turn_does_not_come_is_turned_away(serve, verify, monkeypatch):
    live = serve(threads=1, limits=Limits(queue_seconds=0.05))
    begun, release = threading.Event(), threading.Event()

    def hang(*given, **how):
        begun.set()
        release.wait(120)
        raise errors.ServerUnavailable("no answer")

    monkeypatch.setattr(live.recogniser, "verify", hang)
    with ThreadPoolExecutor(1) as threads:
        first = threads.submit(verify, live.door)
        begun.wait(120)
        second = verify(live.door)
        release.set()
    assert (second.status_code, second.json()["code"]) == (503, "busy")
    assert (first.result().status_code, first.result().json()["code"]) == (503, "server_unavailable")
    assert verify(live.door).json()["code"] == "server_unavailable"


def test_it_starts_and_answers_503_while_the_model_server_is_down(serve, stand_in, verify, tmp_path):
    stand_in.answer = lambda path, request: (502, "Bad Gateway")
    live = serve(Recogniser(tmp_path / "people.db", pipeline=ServedPipeline(stand_in.url)))
    for answer in (verify(live.door), live.nobody.get("/healthz")):
        assert (answer.status_code, answer.json()["code"]) == (503, "server_unavailable")
