"""The loop of docs/photographs.md, with a video file in the camera's place."""

import re
from pathlib import Path

import cv2
import numpy as np
import pytest

from experiments.benchmarks.pictures.footage import write_video
from sclera_keras import Pipeline, Recogniser

PAGE = Path(__file__).parents[2] / "docs" / "photographs.md"


@pytest.mark.parametrize(("subject", "verdict"), [(0, "Welcome"), (1, "Not recognised"), (None, None)])
def test_it_advises_until_one_decision_and_ends_with_no_camera(
    robust, shoot, tmp_path, monkeypatch, capsys, subject, verdict
):
    monkeypatch.chdir(tmp_path)
    Recogniser("people.db", pipeline=robust).enroll("ann", shoot(0).image)
    if verdict:
        eye = shoot(subject, 1).image
        write_video(tmp_path / "camera.mp4", [np.zeros_like(eye), eye, eye])
    open_video, read = cv2.VideoCapture, Pipeline.read_eyes
    seen = []
    monkeypatch.setattr(cv2, "VideoCapture", lambda index: open_video("camera.mp4"))
    monkeypatch.setattr(Pipeline, "read_eyes", lambda *given, **rest: seen.append(given[1]) or read(*given, **rest))

    (example,) = re.findall(r"```python\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL)
    exec(example, {})

    lines = capsys.readouterr().out.splitlines()
    if verdict:
        assert "dark" in lines[0]
        assert lines[1:] == [verdict]
        assert np.abs(seen[-1].astype(int) - eye).mean() < 4, "the frame must arrive as RGB"
    else:
        assert lines == []
