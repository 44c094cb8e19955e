"""The methods that are not trained here, on real photographs, and their time on a 3000x1700 rendered one."""

import argparse
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from experiments import real_data
from experiments.rendered_sets import large_photograph
from sclera_keras import Pipeline
from sclera_keras.cli.console import show
from sclera_keras.datasets.synthetic import Rendering
from sclera_keras.io import images
from sclera_keras.io.parallel import ordered_map
from sclera_keras.metrics import Overlap, Scores, summarise_masks
from sclera_keras.pipeline.classical import VESSEL_METHODS, uss

# At CHASE_DB1's own size. B-COSFIRE, Miura's two and Coye's (made for 584 px) have their authors' settings.
RETINAL: dict[str, dict[str, float]] = {
    "agt": {"side": 999, "window": 81},
    "max-curvature": {"side": 999, "sigma": 5},
    "line-tracking": {"side": 999, "profile": 21, "walks": 3000},
    "coye": {"side": 584, "window": 9, "least_area": 100},
    "bcosfire": {"side": 999, "scale": 1},
}
MAX_SURROUND_RED = 12  # a retina's field of view is where the median-filtered red is above this level
BACKGROUND_STRIDE = 7  # one in so many of the pixels off a vessel is scored

Tracer = Callable[[np.ndarray, np.ndarray], np.ndarray]  # RGB uint8 and a bool mask, to a vessel map in 0-1


def chase_auc(trace: Tracer, pairs: list[tuple[Path, Path]]) -> float:
    """A vessel method's AUC on CHASE_DB1, inside the fields of view, against the first observer."""

    def responses(pair: tuple[Path, Path]) -> tuple[np.ndarray, np.ndarray]:
        photograph, tracing = pair
        image = images.read_image(photograph)
        truth = images.read_mask(tracing)
        field_of_view = cv2.medianBlur(image[..., 0], 9) > MAX_SURROUND_RED
        found = np.round(trace(image, field_of_view), 3)
        return found[field_of_view & truth], found[field_of_view & ~truth][::BACKGROUND_STRIDE]

    on_vessels, off_vessels = zip(*ordered_map(responses, pairs), strict=True)
    return Scores(np.concatenate(on_vessels), np.concatenate(off_vessels)).auc


def _network_tracer(preset: str) -> Tracer:
    model = Pipeline.from_preset(preset).preset.networks["vessels"].build()

    def trace(image: np.ndarray, mask: np.ndarray) -> np.ndarray:
        masked = (image * mask[..., None]).astype(np.float32)
        return np.asarray(model(masked[None]))[0, ..., 1]

    return trace


def _seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def _vessel_row(name: str, retinas: list[tuple[Path, Path]], large: Rendering) -> dict[str, object]:
    method = VESSEL_METHODS[name]

    def trace_retina(retina: np.ndarray, field_of_view: np.ndarray) -> np.ndarray:
        return method(retina, field_of_view, **RETINAL[name])

    image = large.image  # decoded here, outside the timings
    finest = {setting: max(values) for setting, values in method.choices.items()}
    return {
        "method": name,
        "real: CHASE_DB1 AUC, all 28": chase_auc(trace_retina, retinas),
        "rendered: s at 3000x1700": _seconds(lambda: method(image, large.sclera)),
        "at the finest setting": _seconds(lambda: method(image, large.sclera, **finest)),
    }


def main() -> None:
    """Print the vessel methods' table, the vessel network's AUC beside it, and USS's figures."""
    argparse.ArgumentParser(description=__doc__).parse_args()
    large = large_photograph()
    test_retinas = real_data.chase("test")
    retinas = real_data.chase("train") + test_retinas
    show(None, as_json=False, rows=[_vessel_row(name, retinas, large) for name in VESSEL_METHODS])

    network_auc = chase_auc(_network_tracer("segnet"), test_retinas)
    print(f"segnet preset's vessel network, CHASE_DB1's {len(test_retinas)} test photographs: AUC {network_auc:.4f}")

    overlaps = []
    for photograph, mask in real_data.london("test"):
        found = uss(images.read_image(photograph)) > 0
        overlaps.append(Overlap.of(found, images.read_mask(mask)))
    print(f"USS, London test subjects: {summarise_masks(overlaps)}")
    print(f"USS at 3000x1700: {_seconds(partial(uss, large.image)):.2f} s")


if __name__ == "__main__":
    main()
