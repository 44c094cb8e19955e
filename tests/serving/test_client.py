import contextlib
import shutil
import socket
import subprocess
import threading
import time

import numpy as np
import pytest
from PIL import Image

from sclera_keras import ServedPipeline, ServerError
from sclera_keras.errors import ServerUnavailable
from sclera_keras.io import images
from sclera_keras.traits.sclera import SCLERA_THRESHOLD


def test_a_served_model_gives_the_same_files_and_scores_as_a_local_one(run, server, photographs, tmp_path):
    folder = shutil.copytree(photographs / "ann", tmp_path / "in")
    Image.open(folder / "1.jpg").save(folder / "1.tiff")  # which TensorFlow cannot decode
    (folder / "2.jpg").write_bytes(b"")
    scores = []
    for name, options in {"here": ["--runtime", "tensorflow"], "there": ["--server", server.url]}.items():
        assert "2.jpg: the file is empty" in run("segment", folder, "--out", tmp_path / name, *options, status=2).stderr
        scores.append([pair["score"] for pair in run("compare", folder, "--json", *options, status=2).json["pairs"]])
    assert scores[1] == pytest.approx(scores[0], rel=0.05)
    files = list((tmp_path / "here").iterdir())
    assert len(files) == 9
    for file in files:
        assert (images.read_image(file) != images.read_image(tmp_path / "there" / file.name)).mean() < 0.002


def test_a_gallery_is_shared_with_a_server_of_the_same_fingerprint_and_no_other(run, server, photographs, tmp_path):
    (first, second, _), served = sorted((photographs / "ann").iterdir()), ["--server", server.url]
    run("enroll", tmp_path / "a.db", "ann", first, *served)
    run("verify", tmp_path / "a.db", "ann", second)
    run("verify", tmp_path / "a.db", "ann", photographs / "bob" / "0.jpg", *served, status=1)
    assert run("identify", tmp_path / "a.db", second, *served, "--json").json["candidates"][0]["id"] == "ann"

    run("enroll", tmp_path / "b.db", "ann", first, "--preset", "segnet")
    assert "enrolled under preset segnet" in run("verify", tmp_path / "b.db", "ann", second, *served, status=2).stderr


def test_a_model_that_changes_under_a_client_is_refused(server, shoot):
    def renamed(path, request):
        status, body = honest(path, request)
        return status, {"predictions": [body["predictions"][0] | {"fingerprint": "other"}]}

    client, honest = ServedPipeline(server.url), server.answer
    assert client.describe(shoot(0).image).quality.usable
    server.answer = renamed
    with pytest.raises(ServerError, match=r"its preset changed from \w+ to other"):
        client.describe(shoot(0).image)


def test_an_earlier_export_which_gives_no_template_reads_eyes_as_before(server, shoot):
    def earlier(path, request):
        status, body = latest(path, request)
        (row,) = body["predictions"]
        return status, {
            "predictions": [{name: row[name] for name in row.keys() - {"template", "tilt", "marked_share"}}]
        }

    client, latest = ServedPipeline(server.url), server.answer
    first = client.describe(shoot(0).image)
    server.answer = earlier
    assert client.compare(first, client.describe(shoot(0, 1).image)) > SCLERA_THRESHOLD.value


def test_the_clients_finder_and_not_the_server_decides_which_way_is_up(server, robust, shoot):
    client, upside_down = ServedPipeline(server.url), np.ascontiguousarray(shoot(0).image[::-1, ::-1])
    assert client.read_close_up(upside_down, False).quality.reason == ""
    assert robust.read_close_up(upside_down, False).quality.reason == ""
    assert client.compare(client.describe(upside_down), client.describe(shoot(0, 1).image)) > SCLERA_THRESHOLD.value


def test_loopback_goes_by_no_proxy(server, monkeypatch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        for name in ("http_proxy", "all_proxy"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{deaf.getsockname()[1]}")
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        assert ServedPipeline(server.url).fingerprint


def test_an_answer_that_trickles_for_ever_times_out():
    done = threading.Event()

    def trickle():
        with listener.accept()[0] as connection:
            connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 100000\r\n\r\n")
            while not done.wait(0.02):
                connection.sendall(b" ")

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=trickle, daemon=True).start()
        with pytest.raises(ServerError, match=r"no answer within 0\.5 s"):
            ServedPipeline(f"http://127.0.0.1:{listener.getsockname()[1]}", timeout=0.5).ping()
        done.set()


@pytest.mark.parametrize("status", [408, 429, 502, 503, 504])
def test_a_server_that_is_busy_or_down_is_not_taken_for_another_model(stand_in, status):
    for body in ({"error": "overloaded"}, "<h1>A proxy's page</h1>"):
        stand_in.answer = lambda path, request, body=body: (status, body)
        with pytest.raises(ServerUnavailable, match=f"HTTP {status}: the server is busy or down"):
            ServedPipeline(stand_in.url).ping()


def test_each_failure_of_a_server_is_one_line_with_no_password(run, server, photographs, tmp_path):
    def complaint(url, *options):
        url = url.replace("//", "//me:secret@")
        (line,) = run(
            "segment", photographs, "--out", tmp_path, "--server", url, *options, status=2
        ).stderr.splitlines()
        assert "secret" not in line
        return line

    assert "HTTP 404: Servable not found" in complaint(server.url + "2")
    server.answer = lambda path, request: (200, {"predictions": [[0.1, 0.9]]})
    assert "an answer of another shape" in complaint(server.url)
    server.answer = lambda path, request: (307, None)
    assert "HTTP 307" in complaint(server.url)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        assert "no answer within 0.1 s" in complaint(f"http://127.0.0.1:{silent.getsockname()[1]}", "--timeout", 0.1)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        assert "cannot reach the server" in complaint(f"http://127.0.0.1:{deaf.getsockname()[1]}")
    assert "expected a server's URL" in complaint("localhost")


@pytest.mark.skipif(not shutil.which("tensorflow_model_server"), reason="tensorflow_model_server is not on the path")
def test_tf_serving_itself_gives_what_python_gives(exported, robust, photographs):
    with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as other:
        rest, grpc = one.getsockname()[1], other.getsockname()[1]
    options = [
        f"--port={grpc}",
        f"--rest_api_port={rest}",
        "--model_name=sclera",
        f"--model_base_path={exported.parent}",
    ]
    with subprocess.Popen(["tensorflow_model_server", *options]) as process:
        try:
            client, photograph = ServedPipeline(f"http://127.0.0.1:{rest}"), photographs / "ann" / "0.jpg"
            for _ in range(120):
                with contextlib.suppress(ServerError):
                    if client.fingerprint:
                        break
                time.sleep(0.5)
            np.testing.assert_allclose(client(photograph).descriptor, robust(photograph).descriptor, atol=5e-3)
        finally:
            process.kill()
