"""Each limit that the manual states, just within it and just past it. `service/test_guards.py` has more of HTTP's."""

import re

import numpy as np
import pytest

from experiments.benchmarks.pictures.footage import write_video
from sclera_keras import Recogniser
from sclera_keras.errors import InputError, InvalidId, PhotographTooLarge
from sclera_keras.io import images, video
from sclera_keras.io.tables import Table
from sclera_keras.recogniser.gallery import check_id

TINY = images.encode_png(np.zeros((8, 8), np.uint8))


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_120_megapixels():
    images.check_header(b"P5 12000 10000 255 ")
    images.as_rgb(np.broadcast_to(np.uint8(0), (12000, 10000, 3)))
    for too_large in (b"P5 12000 10001 255 ", np.broadcast_to(np.uint8(0), (12000, 10001, 3))):
        with pytest.raises(PhotographTooLarge):
            images.check_header(too_large)


def test_an_id_of_256_characters():
    check_id("眼" * 256)
    with pytest.raises(InvalidId):
        check_id("眼" * 257)


def test_16_photographs_in_an_attempt(robust, tmp_path):
    recogniser = Recogniser(tmp_path / "eyes.db", pipeline=robust)
    assert recogniser.check(*[TINY] * 16).reason == "too_dark"
    with pytest.raises(InputError, match="over the limit of 16"):
        recogniser.check(*[TINY] * 17)


def test_a_table_of_100_megabytes(tmp_path):
    (file := tmp_path / "scores.txt").write_bytes(b"1 0.5\n".ljust(10**8, b"\n"))
    assert next(iter(Table(file))) == (1, ["1", "0.5"])
    with file.open("ab") as longer:
        longer.write(b"\n")
    with pytest.raises(InputError, match="over the limit of 100 MB"):
        Table(file)


@pytest.mark.parametrize(("within", "past"), [((1800, 16, 16), (1801, 16, 16)), ((1, 3000, 3000), (1, 3000, 3002))])
def test_a_video_of_60_seconds_and_of_9_megapixels(tmp_path, within, past):
    def clip(shape):
        return write_video(tmp_path / "clip.mp4", np.zeros((*shape, 3), np.uint8))

    assert sum(1 for _ in video.read_frames(clip(within))) == within[0]
    with pytest.raises(PhotographTooLarge):
        video.check_video(clip(past))


def test_a_video_of_3600_frames(tmp_path, monkeypatch):
    monkeypatch.setattr("experiments.benchmarks.pictures.footage.FRAME_RATE", 120)
    assert video.check_video(write_video(tmp_path / "a.mp4", np.zeros((3600, 16, 16, 3), np.uint8))).frames == 3600
    with pytest.raises(PhotographTooLarge):
        video.check_video(write_video(tmp_path / "b.mp4", np.zeros((3601, 16, 16, 3), np.uint8)))


def test_a_video_of_300_megabytes(tmp_path):
    clip = write_video(tmp_path / "clip.mp4", np.zeros((2, 16, 16, 3), np.uint8))
    with clip.open("r+b") as file:
        file.truncate(300_000_000)
        assert video.check_video(clip).frames == 2
        file.truncate(300_000_001)
    with pytest.raises(PhotographTooLarge):
        video.check_video(clip)


@pytest.mark.parametrize(
    ("limit", "command"),
    [
        (30, ["compare", "--draw", "drawn"]),
        (2000, ["compare"]),
        (2000, ["evaluate", "protection", "--trait", "sclera"]),
        (10_000, ["evaluate", "protection"]),
    ],
)
def test_the_photographs_of_one_command(run, tmp_path, monkeypatch, limit, command):
    monkeypatch.chdir(tmp_path)
    (folder := tmp_path / "eyes" / "ann").mkdir(parents=True)
    for number in range(limit):
        (folder / f"{number}.jpg").touch()
    complaint = f"(over the limit of|at most) {limit}"
    assert not re.search(complaint, run(*command, "eyes", status=2).stderr)
    (folder / "more.jpg").touch()
    assert re.search(complaint, run(*command, "eyes", status=2).stderr)
