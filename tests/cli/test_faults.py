import ctypes
import os
import shutil
import signal
import struct
import subprocess
import sys
import zlib
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

from sclera_keras import Gallery, errors
from sclera_keras.io import images

resource = pytest.importorskip("resource")
PROGRAM = [sys.executable, "-m", "sclera_keras"]
ROOT = Path(__file__).parents[2]


def one_line(arguments, prepare):
    """What the program, in a process that `prepare` has restricted, says as it exits with 2."""
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}  # each thread reserves memory
    done = subprocess.run(
        [*PROGRAM, *map(str, arguments)], capture_output=True, text=True, preexec_fn=prepare, env=environment
    )
    assert (done.returncode, done.stderr.count("\n")) == (2, 1), done.stderr
    return done.stderr


def test_a_few_kills_and_eight_writers_lose_nothing():
    options = ["--enroll", "4", "--rekey", "2", "--upgrade", "3", "--train", "0", "--export", "0", "--each", "3"]
    done = subprocess.run(
        [sys.executable, "-m", "experiments.benchmarks.faults", *options], capture_output=True, cwd=ROOT
    )
    assert b"upgrade: 3 kills survived" in done.stdout, done.stderr
    assert b"4 kills survived" in done.stdout and b"all 24 enrolments kept" in done.stdout, done.stderr


@contextmanager
def no_room():
    """Writes fail past a file's first 200 bytes, as they do on a full disk."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    # Python would cut short the bytecode of any module that is first imported here, and never load it again.
    writes_no_bytecode, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    resource.setrlimit(resource.RLIMIT_FSIZE, (200, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
        sys.dont_write_bytecode = writes_no_bytecode


def test_a_full_disk_is_one_line_and_leaves_nothing_half_written(run, photographs, sbvpi, tmp_path):
    gallery, ann, out = tmp_path / "eyes.db", photographs / "ann", tmp_path / "out"
    run("enroll", gallery, "ann", ann)
    for arguments in [
        ["enroll", gallery, "bob", photographs / "bob"],
        ["segment", ann / "0.jpg", "--out", out],
        ["compare", ann, "--csv", out / "scores.csv"],
        ["train", "sclera", "--data", sbvpi, "--out", out],
        ["export", "--network", "scleranet", "--out", out],
        ["synth", "--out", out / "eyes", "--identities", 1, "--size", 160, 96],
    ]:
        with no_room():
            lines = run(*arguments, status=2).stderr.splitlines()
        (complaint,) = [line for line in lines if not line.startswith("Training on ")]
        assert str(tmp_path) in complaint, arguments
        assert not [path for path in out.rglob("*") if path.is_file() and path.stat().st_size >= 200]
    assert Gallery(gallery).ids() == {"ann": 3}


def obey_permissions():
    if os.geteuid() == 0:
        ctypes.CDLL(None).prctl(24, 1)  # drops root's right to write anywhere


def test_a_read_only_folder_is_one_line(run, photographs, tmp_path):
    ann, periocular = photographs / "ann", ["--trait", "periocular"]
    run("enroll", tmp_path / "eyes.db", "ann", ann, *periocular)
    tmp_path.chmod(0o555)
    if not subprocess.run(["touch", tmp_path / "x"], preexec_fn=obey_permissions, capture_output=True).returncode:
        pytest.skip("permissions do not bind this user")
    for arguments in [
        ["segment", ann, "--out", tmp_path / "out"],
        ["compare", ann, *periocular, "--csv", tmp_path / "scores.csv"],
        ["enroll", tmp_path / "new.db", "ann", ann, *periocular],
        ["gallery", "remove", tmp_path / "eyes.db", "ann"],
    ]:
        assert str(tmp_path) in one_line(arguments, obey_permissions)
    assert Gallery(tmp_path / "eyes.db").ids() == {"ann": 3}


@pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory is Linux's")
def test_input_past_a_limit_is_refused_within_two_gigabytes(tmp_path):
    png = bytearray(images.encode_png(np.zeros((8, 8, 3), np.uint8)))
    png[16:24] = struct.pack(">II", 11_000, 11_000)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    (huge := tmp_path / "huge.png").write_bytes(png)
    with (tmp_path / "scores").open("wb") as file:
        file.truncate(3 * 10**9)
    for arguments in [
        ["segment", huge, "--out", tmp_path],
        ["enroll", tmp_path / "eyes.db", "x", huge],
        ["evaluate", "scores", tmp_path / "scores"],
    ]:
        assert "over the limit" in one_line(arguments, lambda: resource.setrlimit(resource.RLIMIT_AS, (2 * 10**9,) * 2))


def test_ctrl_c_gives_no_traceback(photographs, tmp_path):
    for number in range(200):
        shutil.copy(photographs / "ann" / "0.jpg", tmp_path / f"{number}.jpg")
    (tmp_path / "1.jpg").write_bytes(b"")  # its complaint tells that the batch has begun
    with subprocess.Popen(
        [*PROGRAM, "segment", tmp_path, "--out", tmp_path / "out"],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert b"the file is empty" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        assert (process.stderr.read().strip(), process.wait()) == (b"Interrupted.", 130)


def test_a_missing_extra_is_named_with_its_command(run, sbvpi, photographs, tmp_path, monkeypatch):
    monkeypatch.setattr(errors, "find_spec", lambda module: None)
    assert '".[train]"' in run("train", "sclera", "--data", sbvpi, "--out", tmp_path, status=2).stderr
    assert '".[baselines]"' in run("compare", photographs / "ann", "--matcher", "surf", status=2).stderr
