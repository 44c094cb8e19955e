"""Draws the picture at the top of docs/results.md: DET curves of real photographs, and masks of rendered eyes."""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure, SubFigure

from experiments.benchmarks.close_ups import conditions
from experiments.benchmarks.close_ups.trials import CloseUps
from sclera_keras import Pipeline
from sclera_keras.benchmarking.figures.protection import PeriocularTrial
from sclera_keras.benchmarking.reports import plots
from sclera_keras.datasets import read_labelled
from sclera_keras.datasets.synthetic import Capture, Identity, render
from sclera_keras.metrics import Scores
from sclera_keras.protection.bsif import Bsif

_CAMERAS = ("iris 105 px", "iris 70 px", "iris 105 px, noise 5, JPEG 60")
_GAZES = ("straight", "left", "up")
_SEED = 21  # of the rendered test set
_SCLERA_GREY = 110


def sclera_curves(pipeline: Pipeline, folder: Path) -> dict[str, Scores]:
    """The close-ups in a `folder`, through worse cameras. As they are, they have no error to draw."""
    close_ups = CloseUps.in_folder(pipeline, folder)
    return {name: close_ups.scores(close_ups.under(conditions.CAMERAS[name])).failures_rejected() for name in _CAMERAS}


def skin_curves(folder: Path) -> dict[str, Scores]:
    """The labelled crops in a `folder`, under each scheme of `evaluate protection`."""
    records = read_labelled(folder)
    features = [None if sample.fault else sample.features for sample in map(Bsif(), (each.path for each in records))]
    results = PeriocularTrial(records, features, enroll=4, seed=0).measure_all()
    return {each.scheme: each.condition.labelled(each.scores).failures_rejected() for each in results}


def draw_masks(figure: SubFigure, pipeline: Pipeline) -> None:
    """A row for each of the first rendered subjects: the photograph, its true masks, and those that were found."""
    grid = figure.subplots(len(_GAZES), 3)
    for subject, (gaze, row) in enumerate(zip(_GAZES, grid, strict=True)):
        capture = Capture.draw(np.random.default_rng([_SEED, subject]), gaze)
        rendering = render(Identity.draw(_SEED, subject), capture)
        eye = pipeline(rendering.image)
        masks = [(rendering.sclera, rendering.vessels), (eye.sclera, pipeline.vessel_mask(eye))]
        pictures = [np.where(vessels, 255, _SCLERA_GREY * sclera).astype(np.uint8) for sclera, vessels in masks]
        for axes, picture in zip(row, [rendering.image, *pictures], strict=True):
            axes.imshow(plots.thumbnail(picture, 640), cmap="gray", vmin=0, vmax=255)
            axes.set_axis_off()
    for axes, title in zip(grid[0], ("Rendered eyes", "True sclera and vessels", "Found"), strict=True):
        axes.set_title(title)


def main() -> None:
    """Draw it under the default preset."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="of real close-ups")
    parser.add_argument("london", type=Path, help="the folder that `london_jitter` wrote")
    parser.add_argument("--out", type=Path, default=Path("docs/results.jpg"))
    options = parser.parse_args()

    pipeline = Pipeline.from_preset()
    figure = Figure(figsize=(9, 9), layout="constrained")
    grid = figure.add_gridspec(2, 1, height_ratios=(3.8, 5.2))
    above, below = figure.add_subfigure(grid[0]), figure.add_subfigure(grid[1])
    left, right = above.subplots(1, 2)
    plots.draw_det(left, sclera_curves(pipeline, options.folder), "Sclera: real close-ups, worse cameras")
    plots.draw_det(right, skin_curves(options.london), "Skin: real London crops")
    draw_masks(below, pipeline)
    plots.save(figure, options.out, dpi=110)


if __name__ == "__main__":
    main()
