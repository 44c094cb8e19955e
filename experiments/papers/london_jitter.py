"""The London crops made harder: each is shifted, turned and zoomed at random, four times over."""

from pathlib import Path

import cv2
import numpy as np

from experiments import real_data
from sclera_keras.io import images

COPIES = 4


def write_jittered(folder: Path, seed: int = 0) -> Path:
    """Copies 1-4 of each eye are of its neutral photograph, and 5-8 of its smiling one."""
    rng = np.random.default_rng(seed)
    for smiling in sorted(real_data.root().glob("london/*/*_s_2.png")):
        eye = smiling.stem.removesuffix("_2")
        for session, path in enumerate((smiling.with_stem(f"{eye}_1"), smiling)):
            image = images.read_image(path)
            size = np.array(image.shape[1::-1])
            for copy in range(1, COPIES + 1):
                turn, zoom = rng.uniform(-8, 8), 1.25 ** rng.uniform(-1, 1)
                move: np.ndarray = cv2.getRotationMatrix2D((size / 2).tolist(), turn, zoom)
                move[:, 2] += size * rng.uniform(-0.08, 0.08, 2)
                moved = cv2.warpAffine(image, move, size.tolist(), borderMode=cv2.BORDER_REFLECT)
                images.write_png(folder / smiling.parent.name / f"{eye}_{COPIES * session + copy}.png", moved)
    return folder
