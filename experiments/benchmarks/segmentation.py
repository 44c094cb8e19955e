"""A preset's sclera and vessel F1, on real photographs and on rendered eyes, overall and by skin tone."""

import argparse
from collections.abc import Callable, Sequence
from pathlib import Path

import cv2
import numpy as np

from experiments import real_data
from experiments.benchmarks.readings import readings
from sclera_keras import Pipeline
from sclera_keras.cli.console import show
from sclera_keras.io import images
from sclera_keras.metrics import Overlap, summarise_masks

Change = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]


def _relit(gains: tuple[float, float, float], gamma: float = 1.0) -> Change:
    return lambda image, mask: ((255 * np.clip(image / 255 * gains, 0, 1) ** gamma).astype(np.uint8), mask)


def _reframed(margin: tuple[float, float]) -> Change:
    """Cut to the sclera with margins in eye widths, above and beside, and enlarged five times."""

    def change(image: np.ndarray, mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        left, top, width, height = cv2.boundingRect(mask.astype(np.uint8))
        down, across = (round(share * width) for share in margin)
        box = np.s_[max(0, top - down) : top + height + down, max(0, left - across) : left + width + across]
        image, enlarged = (cv2.resize(x[box], None, fx=5, fy=5) for x in (image, mask.astype(np.float32)))
        return image, enlarged > 0.5

    return change


OTHER_CAMERAS: dict[str, Change] = {
    "as they are": lambda image, mask: (image, mask),
    "warm light": _relit((1.2, 1, 0.7)),
    "cold light": _relit((0.8, 1, 1.25)),
    "dim": _relit((0.6, 0.6, 0.6), 1.2),
    "overexposed": _relit((1.6, 1.6, 1.6)),
    "tight frame": _reframed((0.15, 0.1)),
    "portrait frame": _reframed((0.8, 0.2)),
}


def _row(what: str, overlaps: Sequence[Overlap]) -> dict[str, object]:
    summary = summarise_masks(overlaps)
    return {"photographs": what, "n": len(overlaps), **summary["mean"], "f1 std": summary["std"]["f1"]}


def _by_thirds(what: str, overlaps: Sequence[Overlap], darkness: Sequence[float]) -> list[dict[str, object]]:
    thirds = zip(("lightest", "middle", "darkest"), np.array_split(np.argsort(darkness, kind="stable"), 3), strict=True)
    return [_row(f"{what}, {name} third", [overlaps[index] for index in third]) for name, third in thirds]


def london(pipeline: Pipeline, part: str) -> list[dict[str, object]]:
    """Sclera against the model-labelled masks. Skin tone is the median grey of the cheek."""
    pairs = [(images.read_image(photograph), images.read_mask(mask)) for photograph, mask in real_data.london(part)]
    overlaps = {
        name: [Overlap.of(pipeline(image).sclera, mask) for image, mask in (change(*pair) for pair in pairs)]
        for name, change in OTHER_CAMERAS.items()
    }
    darkness = [-float(np.median(image[-40:])) for image, _ in pairs]
    rows = [_row(f"real: London, {name}", found) for name, found in overlaps.items()]
    return rows + _by_thirds("real: London", overlaps["as they are"], darkness)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--preset", default="fast")
    parser.add_argument("--work", type=Path, default=Path("work"))
    parser.add_argument("--identities", type=int, default=50)
    parser.add_argument("--development", action="store_true", help="use the subjects that settings are chosen on")
    options = parser.parse_args()

    pipeline = Pipeline.from_preset(options.preset)
    rows = london(pipeline, "validation" if options.development else "test")
    read = readings(pipeline, "development" if options.development else "test", options.work, options.identities)
    for part in ("sclera", "vessels"):
        overlaps = [getattr(reading, part) for reading in read]
        rows += [
            _row(f"rendered: {part}", overlaps),
            *_by_thirds(f"rendered: {part}", overlaps, [r.skin_tone for r in read]),
        ]
    show(None, False, rows)
