"""The London crops made harder: each is shifted, rotated and scaled at random, four times over."""

import argparse
from pathlib import Path

import cv2
import numpy as np

from experiments import real_data
from sclera_keras.io import images

COPIES = 4  # of each photograph
_MAX_ROTATION = 8  # degrees
_MAX_SCALE = 1.25  # up or down
_MAX_SHIFT = 0.08  # of the width, and of the height


def write_jittered(folder: Path, seed: int = 0) -> Path:
    """Write eight jittered copies of each London eye: 1-4 of its neutral photograph, and 5-8 of its smiling one."""
    rng = np.random.default_rng(seed)
    for smiling in sorted(real_data.root().glob("london/*/*_s_2.png")):
        eye = smiling.stem.removesuffix("_2")
        neutral = smiling.with_stem(f"{eye}_1")
        for session, path in enumerate((neutral, smiling)):
            image = images.read_image(path)
            for copy in range(1, COPIES + 1):
                number = COPIES * session + copy
                images.write_png(folder / path.parent.name / f"{eye}_{number}.png", jittered(image, rng))
    return folder


def jittered(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Shift, rotate and scale a picture at random, and fill its margins by reflection."""
    size = np.array([image.shape[1], image.shape[0]])
    rotation = rng.uniform(-_MAX_ROTATION, _MAX_ROTATION)
    scale = _MAX_SCALE ** rng.uniform(-1, 1)
    shift = size * rng.uniform(-_MAX_SHIFT, _MAX_SHIFT, 2)
    transform: np.ndarray = cv2.getRotationMatrix2D((size / 2).tolist(), rotation, scale)
    transform[:, 2] += shift
    return cv2.warpAffine(image, transform, size.tolist(), borderMode=cv2.BORDER_REFLECT)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="the folder to write them to")
    write_jittered(parser.parse_args().out)
