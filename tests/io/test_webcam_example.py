"""The loop of docs/liveness.md, with a video file in the camera's place."""

import re
from pathlib import Path

import cv2
import numpy as np
import pytest

from experiments.benchmarks.pictures.footage import write_video
from sclera_keras import Pipeline, Recogniser
from sclera_keras.datasets.synthetic import Identity
from sclera_keras.datasets.synthetic.living import Sitting

PAGE = Path(__file__).parents[2] / "docs" / "liveness.md"
PATH = ((1, 1), (-1, 0), (1, -1), (-1, -1), (0, 1), (-1, 1))
FRAMES_PER_LOOK = 45


@pytest.mark.parametrize("is_alive", [True, False])
def test_it_asks_again_after_a_blink_and_refuses_a_picture(robust, shoot, tmp_path, monkeypatch, capsys, is_alive):
    monkeypatch.chdir(tmp_path)
    Recogniser("door.db", pipeline=robust).enroll("ann", shoot(0).image)
    rng = np.random.default_rng(0)
    sitting, eye = Sitting.steady(rng, (560, 400), 140), Identity.draw(77, 0)
    if is_alive:
        looks = [sitting.look(eye, target, rng).image for target in PATH]
        looks = [*looks[:2], sitting.look(eye, PATH[2], rng, opening=0).image, *looks[3:], looks[2]]
    else:
        looks = [sitting.look(eye, (0, 0), rng).image] * len(PATH)
    write_video(tmp_path / "camera.mp4", [look for look in looks for _ in range(FRAMES_PER_LOOK)])
    open_video, read = cv2.VideoCapture, Pipeline.read_eyes
    seen = []
    monkeypatch.setattr("sclera_keras.recogniser.recogniser.draw_targets", lambda: PATH)
    monkeypatch.setattr(cv2, "VideoCapture", lambda index: open_video("camera.mp4"))
    monkeypatch.setattr(Pipeline, "read_eyes", lambda *given, **rest: seen.append(given[1]) or read(*given, **rest))

    _, example = re.findall(r"```python\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL)
    exec(example, {})

    lines = capsys.readouterr().out.splitlines()
    assert lines[:2] == ["Look at the top right of the screen", "Look at the middle left of the screen"]
    assert min(np.abs(frame.astype(int) - looks[0]).mean() for frame in seen) < 4, "frames must arrive as RGB"
    if is_alive:
        assert "again" in lines[6]
        assert lines[7:] == ["Look at the bottom right of the screen", "Welcome"]
    else:
        assert len(lines) == 7
        assert "did not follow" in lines[6]
