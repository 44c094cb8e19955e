"""The program in a process of its own, with nothing replaced."""

import json
import os
import subprocess
import sys

import pytest

from sclera_keras import Recogniser


def program(*arguments):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("TF_")}
    command = [sys.executable, "-m", "sclera_keras", *map(str, arguments), "--json"]
    done = subprocess.run(command, capture_output=True, text=True, env=environment)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)


def test_a_damaged_video_is_one_line(tmp_path):
    (tmp_path / "clip.mp4").write_bytes(b"\0\0\0\x18ftypisom" + bytes(500))
    environment = {name: value for name, value in os.environ.items() if not name.startswith("OPENCV_")}
    command = [sys.executable, "-m", "sclera_keras", "find", "clip.mp4"]
    done = subprocess.run(command, capture_output=True, text=True, env=environment, cwd=tmp_path)
    assert (done.returncode, done.stderr) == (
        2,
        "error: clip.mp4: the video is damaged or cut off, or has no picture\n",
    )


def test_it_enrols_and_verifies_in_silence_as_a_recogniser_does(photographs, robust, tmp_path):
    gallery, probe = tmp_path / "eyes.db", photographs / "bob" / "0.jpg"
    program("gallery", "create", gallery)
    assert program("enroll", gallery, "bob", *(photographs / "bob").glob("[12].jpg"))["photographs_held"] == 2
    printed = program("verify", gallery, "bob", probe)
    decision = Recogniser(gallery, pipeline=robust).verify("bob", probe)
    assert printed.pop("score") == pytest.approx(decision.score, rel=0.03)
    assert printed == {"id": "bob", "match": True, "threshold": decision.threshold, "reason": "", "advice": ""}
