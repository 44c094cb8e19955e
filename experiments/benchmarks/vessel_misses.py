"""Where a preset's vessel F1 is lost, on rendered development eyes: to faint vessels, or to a pixel of width."""

import argparse
from pathlib import Path

import cv2
import numpy as np

from experiments.rendered_sets import folder_of
from sclera_keras import Pipeline
from sclera_keras.datasets import read_dataset
from sclera_keras.io import images
from sclera_keras.metrics import Overlap, mask_figures
from sclera_keras.synthetic.fields import blur

CONTRASTS = {"under 4": (-255, 4), "4 to 16": (4, 16), "16 and over": (16, 255)}


def _widened(mask: np.ndarray) -> np.ndarray:
    return cv2.dilate(mask.astype(np.uint8), np.ones((3, 3), np.uint8)) > 0


def lenient_f1(found: np.ndarray, truth: np.ndarray) -> float:
    """A pixel counts where its neighbour would."""
    precision, recall = ((a & _widened(b)).sum() / max(1, a.sum()) for a, b in ((found, truth), (truth, found)))
    return float(2 * precision * recall / max(precision + recall, 1e-9))


def contrast(image: np.ndarray, bare_sclera: np.ndarray) -> np.ndarray:
    """Levels of green below the bare sclera nearby."""
    green, bare = image[..., 1].astype(np.float32), bare_sclera.astype(np.float32)
    return blur(green * bare, 6) / np.maximum(blur(bare, 6), 1e-3) - blur(green, 0.8)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--preset", default="fast")
    parser.add_argument("--work", type=Path, default=Path("work"))
    options = parser.parse_args()
    pipeline, figures, pixels = Pipeline.from_preset(options.preset), [], []
    for record in list(read_dataset(folder_of("development", options.work)))[::4]:
        image, truth = images.read_image(record.path), record.masks["vessels"].read()
        found = pipeline.vessel_mask(pipeline(image))
        figures.append((mask_figures(Overlap.of(found, truth))[2], lenient_f1(found, truth)))
        pixels.append((contrast(image, record.masks["sclera"].read() & ~_widened(truth))[truth], found[truth]))
    strict, lenient = np.mean(figures, axis=0)
    print(f"{len(figures)} photographs: F1 {strict:.3f}, and {lenient:.3f} within a pixel")
    levels, traced = map(np.concatenate, zip(*pixels, strict=True))
    for name, (least, most) in CONTRASTS.items():
        band = (levels >= least) & (levels < most)
        print(f"contrast {name}: {band.mean():.0%} of the true pixels, of which {traced[band].mean():.0%} are found")
