"""The methods that are not trained here, on real photographs, and their time on a 3000x1700 rendered one."""

import argparse
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from experiments import real_data
from experiments.rendered_sets import large_photograph
from sclera_keras import Pipeline
from sclera_keras.cli.console import show
from sclera_keras.io import images
from sclera_keras.io.parallel import ordered_map
from sclera_keras.metrics import Overlap, Scores, summarise_masks
from sclera_keras.segmentation.classical import VESSEL_METHODS, uss

# At CHASE_DB1's own size. B-COSFIRE, Miura's two and Coye's (made for 584 px) have their authors' settings.
RETINAL: dict[str, dict[str, Any]] = {
    "agt": {"side": 999, "window": 81},
    "max-curvature": {"side": 999, "sigma": 5},
    "line-tracking": {"side": 999, "profile": 21, "walks": 3000},
    "coye": {"side": 584, "window": 9, "least_area": 100},
    "bcosfire": {"side": 999, "scale": 1},
}
Tracer = Callable[[np.ndarray, np.ndarray], np.ndarray]


def chase_auc(trace: Tracer, pairs: list[tuple[Path, Path]]) -> float:
    """Over the pixels inside every photograph's field of view, against the first observer."""

    def levels(pair: tuple[Path, Path]) -> tuple[np.ndarray, np.ndarray]:
        image, truth = images.read_image(pair[0]), images.read_mask(pair[1])
        field = cv2.medianBlur(image[..., 0], 9) > 12
        found = np.round(trace(image, field), 3)
        return found[field & truth], found[field & ~truth][::7]

    return Scores(*map(np.concatenate, zip(*ordered_map(levels, pairs), strict=True))).auc


def _by_network(preset: str) -> Tracer:
    model = Pipeline.from_preset(preset).preset.networks["vessels"].build()
    return lambda image, field: np.asarray(model((image * field[..., None])[None].astype(np.float32)))[0, ..., 1]


def _seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


if __name__ == "__main__":
    argparse.ArgumentParser(description=__doc__).parse_args()
    large, tested = large_photograph(), real_data.chase("test")
    rows = [
        {
            "method": name,
            "real: CHASE_DB1 AUC, all 28": chase_auc(
                partial(method, **RETINAL[name]), real_data.chase("train") + tested
            ),
            "rendered: s at 3000x1700": _seconds(partial(method, large.image, large.sclera)),
            "at the finest setting": _seconds(
                partial(
                    method, large.image, large.sclera, **{key: max(values) for key, values in method.choices.items()}
                )
            ),
        }
        for name, method in VESSEL_METHODS.items()
    ]
    show(None, False, rows)
    network = chase_auc(_by_network("segnet"), tested)
    print(f"segnet preset's vessel network, CHASE_DB1's {len(tested)} test photographs: AUC {network:.4f}")
    london = [
        Overlap.of(uss(images.read_image(photo)) > 0, images.read_mask(mask))
        for photo, mask in real_data.london("test")
    ]
    print(f"USS, London test subjects: {summarise_masks(london)}")
    print(f"USS at 3000x1700: {_seconds(partial(uss, large.image)):.2f} s")
