"""Whatever goes wrong, the command says so in a line, and its status is never that of no match."""

import errno
import os
import shutil
import sqlite3
import stat
import subprocess
import sys
import warnings

import pytest
from click.testing import CliRunner
from PIL import Image

from sclera_keras import Gallery, Pipeline, Recogniser
from sclera_keras.cli import main
from sclera_keras.errors import InputError
from sclera_keras.io.files import replacing
from sclera_keras.io.images import read_image
from sclera_keras.io.parallel import ordered_map
from tests.samples import STORED

PROGRAM = [sys.executable, "-m", "sclera_keras"]


def test_a_fault_of_ours_is_one_line_and_a_status_of_its_own(monkeypatch):
    monkeypatch.setattr(Gallery, "ids", lambda gallery: {}["a\nb"])
    result = CliRunner().invoke(main, ["gallery", "list", "any.db"])
    assert (
        result.exit_code == 4
        and result.stderr.startswith("internal error: KeyError")
        and result.stderr.count("\n") == 1
    )


def test_a_name_that_the_console_cannot_show_is_escaped_and_a_reader_may_leave(robust, photographs, tmp_path):
    Recogniser(tmp_path / "eyes.db", pipeline=robust).enroll("眼", photographs / "ann" / "0.jpg")
    command = [*PROGRAM, "verify", tmp_path / "eyes.db", "眼", photographs / "ann" / "1.jpg"]
    done = subprocess.run(command, capture_output=True, env={**os.environ, "PYTHONIOENCODING": "cp1252"})
    assert done.returncode == 0 and rb"\u773c" in done.stdout
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run(command, stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (141, b"")


def test_a_picture_or_video_that_is_left_out_is_named(run, photographs, tmp_path):
    picture = Image.open(photographs / "ann" / "0.jpg")
    for name in ("a.avif", "b.gif", "c.mpo"):
        picture.save(tmp_path / name)
    for name in ("d.CR2", "e.mp4", "f.avi", "notes.txt"):
        (tmp_path / name).write_bytes(b"x")
    result = run("segment", tmp_path, "--out", tmp_path / "out")
    assert len(list(tmp_path.glob("out/*_sclera.png"))) == 3
    assert [line.split(": ")[1].rpartition("/")[2] for line in result.stderr.splitlines()] == [
        "d.CR2",
        "e.mp4",
        "f.avi",
    ]


def test_reading_on_threads_leaves_the_callers_warning_filters(photographs):
    before = list(warnings.filters)
    assert len(list(ordered_map(read_image, [*photographs.glob("*/*.jpg")] * 10, threads=8))) == 90
    assert warnings.filters == before


def test_calibration_names_a_misfiled_photograph_and_stores_nothing(run, shoot, tmp_path):
    for subject, number in [(subject, number) for subject in range(5) for number in range(2)]:
        (tmp_path / "eyes" / str(subject)).mkdir(parents=True, exist_ok=True)
        (tmp_path / "eyes" / str(subject) / f"{number}.jpg").write_bytes(shoot(subject, number).jpeg)
    run("gallery", "create", tmp_path / "g.db")
    command = ["calibrate", tmp_path / "g.db", tmp_path / "eyes", "--far", 1e-9, "--json"]
    clean = run(*command)
    assert clean.stderr == ""
    shutil.copy(tmp_path / "eyes/0/0.jpg", tmp_path / "eyes/3/copy.jpg")
    assert f"{tmp_path}/eyes/3/copy.jpg (the same eye as {tmp_path}/eyes/0/" in run(*command, status=2).stderr
    assert Gallery(tmp_path / "g.db").threshold() == clean.json["threshold"]


@pytest.mark.parametrize("change", ["remove", "rekey"])
def test_a_wipe_with_no_room_says_what_was_done_and_a_retry_finishes_it(
    run, photographs, tmp_path, monkeypatch, change
):
    statements = []

    class Full(sqlite3.Connection):
        def execute(self, statement, *values):
            statements.append(statement)
            if statement == "VACUUM" and statements.count("VACUUM") == 1:
                raise sqlite3.OperationalError("database or disk is full")
            return super().execute(statement, *values)

    gallery = tmp_path / "eyes.db"
    if change == "remove":
        shutil.copy(STORED / "format1" / "sclera.db", gallery)
        command = ["gallery", "remove", gallery, "007"]
    else:
        run("enroll", gallery, "ann", photographs / "ann" / "0.jpg")
        command = [
            "gallery",
            "rekey",
            gallery,
            photographs,
            "--trait",
            "sclera",
            "--protect",
            "keyed",
            "--key",
            tmp_path / "k",
        ]
    connect = sqlite3.connect
    monkeypatch.setattr(sqlite3, "connect", lambda *given, **how: connect(*given, **how, factory=Full))
    assert "the change was made" in run(*command, status=2).stderr
    size = gallery.stat().st_size
    run(*command, status=2 if change == "remove" else 0)  # the ID has gone, and cannot be told from a mistyped one
    assert gallery.stat().st_size < size and "unwiped" not in Gallery(gallery).settings()
    assert statements.index("PRAGMA temp_store = MEMORY") < statements.index("VACUUM")
    run(*command, status=2)


def test_a_key_is_written_where_there_are_no_hard_links_and_replaces_none(run, tmp_path, monkeypatch):
    def refuse(*paths):
        raise OSError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr(os, "link", refuse)
    run("gallery", "create", tmp_path / "g.db", "--trait", "sclera", "--protect", "keyed", "--key", tmp_path / "key")
    assert sorted(os.listdir(tmp_path)) == ["g.db", "key"] and stat.S_IMODE((tmp_path / "key").stat().st_mode) == 0o600
    with pytest.raises(InputError), replacing(tmp_path / "raced", secret=True):
        (tmp_path / "raced").write_text("another's")
    assert (tmp_path / "raced").read_text() == "another's"


def test_an_old_sqlite_is_named(run, tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 36, 0))
    assert "needs SQLite 3.37" in run("gallery", "create", tmp_path / "g.db", status=2).stderr
    assert not list(tmp_path.iterdir())


def test_under_another_back_end_litert_works_and_tensorflows_runtime_names_its_need(photographs, monkeypatch):
    script = (
        f"import sclera_keras as s; print(s.Pipeline.from_preset()({str(photographs / 'ann/0.jpg')!r}).quality.usable)"
    )
    assert (
        subprocess.check_output([sys.executable, "-c", script], env={**os.environ, "KERAS_BACKEND": "jax"}) == b"True\n"
    )
    monkeypatch.setattr("keras.backend.backend", lambda: "jax")
    with pytest.raises(InputError, match="KERAS_BACKEND=tensorflow"):
        Pipeline.from_preset(runtime="tensorflow")
