"""A preset's sclera and vessel F1, on real photographs and on rendered eyes, overall and by skin tone."""

import argparse
from collections.abc import Callable, Sequence
from pathlib import Path

import cv2
import numpy as np

from experiments import real_data
from experiments.benchmarks.readings import Reading, readings
from sclera_keras import Pipeline
from sclera_keras.cli.console import show
from sclera_keras.io import images
from sclera_keras.metrics import Overlap, summarise_masks
from sclera_keras.pipeline.presets import DEFAULT_PRESET

Change = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]  # of a photograph and its sclera mask
Row = dict[str, object]  # of the printed table, by heading

ENLARGEMENT = 5  # of a reframed photograph
CHEEK_ROWS = 40  # at the bottom of a London photograph


def _relit(gains: tuple[float, float, float], gamma: float = 1.0) -> Change:
    """Multiply red, green and blue, clip them, and apply a gamma."""

    def change(image: np.ndarray, mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        tone = np.clip(image / 255 * gains, 0, 1) ** gamma
        return (255 * tone).astype(np.uint8), mask

    return change


def _reframed(above: float, beside: float) -> Change:
    """Cut to the sclera with margins in eye widths, and enlarge."""

    def change(image: np.ndarray, mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        left, top, width, height = cv2.boundingRect(mask.astype(np.uint8))
        down = round(above * width)
        across = round(beside * width)
        box = np.s_[max(0, top - down) : top + height + down, max(0, left - across) : left + width + across]
        large_image = cv2.resize(image[box], None, fx=ENLARGEMENT, fy=ENLARGEMENT)
        large_mask = cv2.resize(mask[box].astype(np.float32), None, fx=ENLARGEMENT, fy=ENLARGEMENT)
        return large_image, large_mask > 0.5

    return change


OTHER_CAMERAS: dict[str, Change] = {
    "as they are": lambda image, mask: (image, mask),
    "warm light": _relit((1.2, 1, 0.7)),
    "cold light": _relit((0.8, 1, 1.25)),
    "dim": _relit((0.6, 0.6, 0.6), gamma=1.2),
    "overexposed": _relit((1.6, 1.6, 1.6)),
    "tight frame": _reframed(above=0.15, beside=0.1),
    "portrait frame": _reframed(above=0.8, beside=0.2),
}


def _row(label: str, overlaps: Sequence[Overlap]) -> Row:
    summary = summarise_masks(overlaps)
    return {"photographs": label, "n": len(overlaps), **summary["mean"], "f1 std": summary["std"]["f1"]}


def _rows_by_skin_tone(label: str, overlaps: Sequence[Overlap], darkness: Sequence[float]) -> list[Row]:
    thirds = np.array_split(np.argsort(darkness, kind="stable"), 3)
    return [
        _row(f"{label}, {name} third", [overlaps[index] for index in third])
        for name, third in zip(("lightest", "middle", "darkest"), thirds, strict=True)
    ]


def london(pipeline: Pipeline, part: str) -> list[Row]:
    """The sclera's F1 against the model-labelled masks: under `OTHER_CAMERAS`, and by the cheek's median grey."""
    pairs = [(images.read_image(photograph), images.read_mask(mask)) for photograph, mask in real_data.london(part)]
    overlaps: dict[str, list[Overlap]] = {name: [] for name in OTHER_CAMERAS}
    for name, change in OTHER_CAMERAS.items():
        for pair in pairs:
            image, truth = change(*pair)
            overlaps[name].append(Overlap.of(pipeline(image).sclera, truth))

    rows = [_row(f"real: London, {name}", overlaps[name]) for name in OTHER_CAMERAS]
    darkness = [-float(np.median(image[-CHEEK_ROWS:])) for image, _ in pairs]
    return rows + _rows_by_skin_tone("real: London", overlaps["as they are"], darkness)


def macros(pipeline: Pipeline, part: str) -> list[Row]:
    """The sclera's F1 against the model-labelled masks: with a visible iris, and with none."""
    overlaps: dict[str, list[Overlap]] = {"real: macros": [], "real: macros with no iris": []}
    for macro in real_data.macros(part):
        overlap = Overlap.of(pipeline(macro.photograph).sclera, images.read_mask(macro.sclera_mask))
        overlaps["real: macros" if macro.ellipse else "real: macros with no iris"].append(overlap)
    return [_row(label, each) for label, each in overlaps.items()]


def rendered(read: Sequence[Reading]) -> list[Row]:
    """The F1 of sclera and vessels on rendered eyes: overall, and for each third by skin tone."""
    skin_tones = [reading.skin_tone for reading in read]
    overlaps_by_label = {
        "rendered: sclera": [reading.sclera for reading in read],
        "rendered: vessels": [reading.vessels for reading in read],
    }
    rows = []
    for label, overlaps in overlaps_by_label.items():
        rows.append(_row(label, overlaps))
        rows += _rows_by_skin_tone(label, overlaps, skin_tones)
    return rows


def main() -> None:
    """Print the table for the preset that the command line names."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--preset", default=DEFAULT_PRESET)
    parser.add_argument("--sclera", help="in place of the preset's, such as unet or refinenet")
    parser.add_argument("--work", type=Path, default=Path("work"))
    parser.add_argument("--identities", type=int, default=50)
    parser.add_argument("--development", action="store_true", help="use the subjects that settings are chosen on")
    options = parser.parse_args()

    pipeline = Pipeline.from_preset(options.preset, sclera=options.sclera)
    rows = london(pipeline, "validation" if options.development else "test")
    rows += macros(pipeline, "train" if options.development else "test")
    read = readings(pipeline, "development" if options.development else "test", options.work, options.identities)
    show(None, as_json=False, rows=rows + rendered(read))


if __name__ == "__main__":
    main()
