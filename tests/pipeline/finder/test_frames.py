import cv2
import numpy as np
import pytest

from experiments.benchmarks.pictures import footage
from sclera_keras.pipeline.finder import frames

SIZE = (360, 640)


@pytest.mark.parametrize("seed", [0, 1])
def test_only_sharp_frames_of_a_shaky_clip_are_picked(shoot, tmp_path, seed):
    pictures, are_sharp = zip(*footage.shaky_frames(shoot(0).image, np.random.default_rng(seed), SIZE), strict=True)
    picked = frames.best_frames(footage.write_video(tmp_path / "clip.mp4", pictures))
    assert sum(are_sharp) == 8 and 3 <= len(picked) <= frames.FRAMES_READ
    for frame in picked:
        assert are_sharp[frame.number] and cv2.absdiff(frame.pixels, pictures[frame.number]).mean() < 4


def test_a_still_video_gives_one_frame_and_a_blink_none(shoot, tmp_path):
    opened, closed = shoot(0).image, shoot(0, opening=0.0).image
    (frame,) = frames.best_frames(footage.write_video(tmp_path / "clip.mp4", 20 * [closed] + 6 * [opened] + [closed]))
    assert 20 <= frame.number < 26


def test_a_video_with_no_eye_gives_its_sharpest_frame(tmp_path):
    noise = np.random.default_rng(0).integers(256, size=(64, 64, 3), dtype=np.uint8)
    pictures = [cv2.GaussianBlur(noise, (0, 0), sigma) for sigma in (3, 2, 0.7, 2)]
    assert [frame.number for frame in frames.best_frames(footage.write_video(tmp_path / "clip.mp4", pictures))] == [2]


def test_a_streak_in_one_direction_is_as_bad_as_a_blur(shoot):
    grey = shoot(0).image[..., 1]
    sharp = frames.sharpness(grey)
    assert all(frames.sharpness(cv2.blur(grey, size)) < 0.4 * sharp for size in [(15, 1), (1, 15), (7, 7)])


@pytest.mark.parametrize("claimed", [0, 10, 500])
def test_few_frames_are_held_whatever_length_is_claimed_and_the_sharpest_is_among_them(claimed):
    noise = np.random.default_rng(0).integers(256, size=(16, 16, 3), dtype=np.uint8)
    pictures = (noise // (1 if number == 77 else 4) for number in range(500))
    numbers = [candidate.number for candidate in frames._sharpest_of_each_stretch(pictures, claimed)]
    assert 6 <= len(numbers) <= 12 and 77 in numbers and max(numbers) > 400
