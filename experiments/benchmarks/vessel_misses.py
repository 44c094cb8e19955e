"""Where a preset's vessel F1 is lost, on rendered development eyes: to faint vessels, or to a pixel of width."""

import argparse
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from experiments.rendered_sets import folder_of
from sclera_keras import Pipeline
from sclera_keras.datasets import Record, read_dataset
from sclera_keras.datasets.synthetic.fields import blur
from sclera_keras.io import images
from sclera_keras.metrics import Overlap, mask_figures
from sclera_keras.pipeline.presets import DEFAULT_PRESET

CONTRASTS = {"under 4": (-255, 4), "4 to 16": (4, 16), "16 and over": (16, 255)}  # bands, in levels of green
RECORD_STRIDE = 4  # one in so many of the set's photographs is read
BACKGROUND_SIGMA = 6  # pixels, over which the bare sclera is averaged
NOISE_SIGMA = 0.8  # pixels, by which a vessel itself is smoothed


def _dilate(mask: np.ndarray) -> np.ndarray:
    """By one pixel."""
    return cv2.dilate(mask.astype(np.uint8), np.ones((3, 3), np.uint8)) > 0


def lenient_f1(found: np.ndarray, truth: np.ndarray) -> float:
    """F1 with a pixel's tolerance: a pixel counts where its neighbour would."""
    precision = (found & _dilate(truth)).sum() / max(1, found.sum())
    recall = (truth & _dilate(found)).sum() / max(1, truth.sum())
    return float(2 * precision * recall / max(precision + recall, 1e-9))


def contrast(image: np.ndarray, bare_sclera: np.ndarray) -> np.ndarray:
    """How many grey levels each pixel's green lies below that of the bare sclera nearby."""
    green = image[..., 1].astype(np.float32)
    weight = bare_sclera.astype(np.float32)
    background = blur(green * weight, BACKGROUND_SIGMA) / np.maximum(blur(weight, BACKGROUND_SIGMA), 1e-3)
    return background - blur(green, NOISE_SIGMA)


class _Tracing(NamedTuple):
    """How well one photograph was traced. The arrays have an entry for each true vessel pixel."""

    strict_f1: float
    lenient_f1: float
    contrast: np.ndarray
    was_found: np.ndarray


def _trace(pipeline: Pipeline, record: Record) -> _Tracing:
    image = images.read_image(record.path)
    truth = record.masks["vessels"].read()
    bare_sclera = record.masks["sclera"].read() & ~_dilate(truth)
    found = pipeline.vessel_mask(pipeline(image))
    _, _, f1, _ = mask_figures(Overlap.of(found, truth))
    return _Tracing(f1, lenient_f1(found, truth), contrast(image, bare_sclera)[truth], found[truth])


def main() -> None:
    """Print F1 with and without a pixel's tolerance, and the recall in each band of contrast."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--preset", default=DEFAULT_PRESET)
    parser.add_argument("--work", type=Path, default=Path("work"))
    options = parser.parse_args()

    pipeline = Pipeline.from_preset(options.preset)
    records = list(read_dataset(folder_of("development", options.work)))
    tracings = [_trace(pipeline, record) for record in records[::RECORD_STRIDE]]
    strict = np.mean([tracing.strict_f1 for tracing in tracings])
    lenient = np.mean([tracing.lenient_f1 for tracing in tracings])
    print(f"{len(tracings)} photographs: F1 {strict:.3f}, and {lenient:.3f} within a pixel")

    contrasts = np.concatenate([tracing.contrast for tracing in tracings])
    was_found = np.concatenate([tracing.was_found for tracing in tracings])
    for name, (lowest, highest) in CONTRASTS.items():
        in_band = (contrasts >= lowest) & (contrasts < highest)
        recall = was_found[in_band].mean()
        print(f"contrast {name}: {in_band.mean():.0%} of the true pixels, of which {recall:.0%} are found")


if __name__ == "__main__":
    main()
