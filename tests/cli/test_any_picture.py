"""`find`, and what the other commands gain from the finder."""

import numpy as np
import pytest
from PIL import ExifTags, Image

from experiments.benchmarks.pictures import footage
from sclera_keras.io import images


@pytest.fixture
def pictures(shoot, tmp_path):
    folder = tmp_path / "pictures"
    images.write_png(folder / "two.png", footage.two_eyes(shoot(0).image, shoot(1).image))
    images.write_png(folder / "wall.png", np.full((200, 300, 3), 200, np.uint8))
    footage.write_video(folder / "clip.mkv", 3 * [shoot(0, 1).image])
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 8  # which leaves it upside down
    Image.fromarray(np.rot90(shoot(0).image[:, 100:])).save(folder / "tagged.jpg", exif=exif, quality=95)
    return folder


def test_find_lists_each_eye_in_its_files_own_pixels_and_saves_it_level(run, robust, shoot, pictures, tmp_path):
    found = run("find", pictures, "--out", tmp_path / "out", "--json").json
    assert found["without_eyes"] == [str(pictures / "wall.png")]
    clip, tagged, *two = found["eyes"]
    assert [eye["path"] for eye in (clip, *two)] == [str(pictures / name) for name in ("clip.mkv", *2 * ["two.png"])]
    assert all(eye["usable"] and eye["reason"] == "" for eye in found["eyes"])
    assert {eye["side"] for eye in two} == {"left", "right"}
    x, y, radius = robust.describe(shoot(0).image).iris
    assert (tagged["x"], tagged["y"], tagged["radius"]) == pytest.approx((900 - x, 520 - y, radius), abs=6)
    saved = robust.describe(tagged["file"])
    assert len(list((tmp_path / "out").iterdir())) == 4 and abs(saved.tilt) < 6
    assert robust.compare(saved, robust.describe(shoot(0, 1).image)) > 30


def test_find_names_a_picture_with_no_eye_and_a_damaged_video_in_one_line_each(run, pictures):
    (pictures / "clip.mkv").write_bytes((pictures / "clip.mkv").read_bytes()[:50])
    result = run("find", pictures, status=2)
    damaged, wall = result.stderr.splitlines()
    assert "clip.mkv: the video is damaged" in damaged and "wall.png: no open eye" in wall
    assert len(result.stdout.splitlines()) == 4


def test_segment_marks_both_eyes(run, shoot, pictures, tmp_path):
    run("segment", pictures / "two.png", "--out", tmp_path)
    truth = np.hstack([shoot(0).sclera, shoot(1).sclera])
    assert (images.read_mask(tmp_path / "two_sclera.png") != truth).sum() < 0.25 * truth.sum()


def test_enroll_gives_its_doubts_in_json_and_stores_nothing_unless_forced(run, photographs, tmp_path):
    gallery = tmp_path / "eyes.db"
    first = run("enroll", gallery, "ann", photographs / "ann" / "0.jpg", "--strict", "--json").json
    assert first["warnings"] == [] and first["advice"]
    refused = run("enroll", gallery, "anne", photographs / "ann" / "1.jpg", "--json", status=2).json
    assert [each["code"] for each in refused["warnings"]] == ["already_enrolled"] and refused["enrolled"] == 0
    assert [eye["id"] for eye in run("gallery", "list", gallery, "--json").json["eyes"]] == ["ann"]
    assert run("enroll", gallery, "anne", photographs / "ann" / "1.jpg", "--force").stderr.startswith("warning: ")


def test_several_paths_are_one_attempt(run, photographs, pictures, tmp_path):
    gallery = tmp_path / "eyes.db"
    run("enroll", gallery, "ann", photographs / "ann" / "2.jpg")
    attempt = [pictures / "wall.png", pictures / "clip.mkv", photographs / "ann" / "0.jpg"]
    assert run("verify", gallery, "ann", *attempt, "--json").json["threshold"] == pytest.approx(17.11, abs=0.01)
    assert run("identify", gallery, *attempt, "--json").json["candidates"][0]["match"]
    run("verify", gallery, "ann", photographs / "bob", status=1)


def test_compare_matches_a_mirror_image_only_when_asked(run, shoot, photographs, tmp_path):
    images.write_png(tmp_path / "mirrored.png", shoot(0).image[:, ::-1].copy())
    files = [tmp_path / "mirrored.png", photographs / "ann" / "1.jpg"]
    plain, asked = (run("compare", *files, *flag, "--json").json["pairs"][0] for flag in ([], ["--any-way-up"]))
    assert plain["score"] < 15 < 30 < asked["score"]
    assert "only the geometric" in run("compare", *files, "--any-way-up", "--matcher", "sift", status=2).stderr


def test_a_served_model_reads_a_turned_picture_too(run, server, photographs, pictures, tmp_path):
    run("enroll", tmp_path / "eyes.db", "ann", photographs / "ann" / "2.jpg")
    run("verify", tmp_path / "eyes.db", "ann", pictures / "tagged.jpg", "--server", server.url)
