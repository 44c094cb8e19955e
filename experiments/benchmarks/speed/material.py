"""The files that are timed."""

import os
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from experiments.benchmarks.pictures import footage
from sclera_keras import Recogniser
from sclera_keras.datasets import read_labelled
from sclera_keras.io import images
from sclera_keras.io.cutting import Cut

EYE_ID = "owner"
_JPEG_QUALITY = 95


class Material:
    """Files made from one eye of a `folder` of labelled close-ups, by default its first, and saved in `scratch`."""

    def __init__(self, folder: Path, scratch: Path, identity: object = None) -> None:
        self.folder = folder
        self.scratch = scratch
        records = read_labelled(folder)
        first, second, *_ = (record for record in records if record.identity == (identity or records[0].identity))
        self.enrolled = first.path
        self.pixels = images.read_image(second.path)

    @cached_property
    def close_up(self) -> Path:
        """A JPEG of 3000x1700, the size of SBVPI's photographs."""
        return self.jpeg("close_up", self.enlarged(1700, 3000))

    @cached_property
    def gallery(self) -> Path:
        """It holds another photograph of the same eye, as `EYE_ID`."""
        path = self.scratch / "eyes.db"
        Recogniser(path).enroll(EYE_ID, self.enrolled)
        return path

    @cached_property
    def clip(self) -> Path:
        """Three shaky seconds, at 1920x1080."""
        return footage.shaky_clip(self.scratch / "clip.mp4", self.pixels)

    def enlarged(self, rows: int, columns: int) -> np.ndarray:
        """The close-up, filling so many `rows` and `columns`."""
        height, width = self.pixels.shape[:2]
        step = min(height / rows, width / columns)
        return Cut(complex(width, height) / 2, step, (rows, columns)).of(self.pixels, cv2.BORDER_REPLICATE)

    def jpeg(self, name: str, pixels: np.ndarray) -> Path:
        path = self.scratch / f"{name}.jpg"
        path.write_bytes(images.encode_jpeg(pixels, _JPEG_QUALITY))
        return path

    def copies(self, file: Path, count: int) -> Path:
        """A folder that holds a `file` under `count` names."""
        folder = self.scratch / f"{file.stem}{count}"
        folder.mkdir()
        for number in range(count):
            os.link(file, folder / f"{number}.jpg")
        return folder
