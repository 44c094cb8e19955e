"""A picture of the vessels that a holder of the key rebuilds from a protected template."""

from pathlib import Path

import cv2
import numpy as np
from matplotlib.figure import Figure

from sclera_keras.benchmarking.figures.vessel_protection import VesselTrial
from sclera_keras.benchmarking.reports import plots
from sclera_keras.matching.code import CELL_SPACING, CELLS, VesselField
from sclera_keras.protection.keys import HASHERS

_EYES_SHOWN = 3
_SIZE = (400, 680)
_IRIS = 340 + 180j  # its place in a panel
_BRIGHTEST_PERCENTILE = 99


def draw_code(code: np.ndarray) -> np.ndarray:
    """Draw a vessel `code` as a stroke in each cell, along the line there: float32 (rows, columns) in 0-1."""
    amounts, cosines, sines = code.reshape(-1, 3).T
    directions = cosines + 1j * sines
    strengths = np.maximum(amounts + np.abs(directions), 0)
    levels = np.minimum(strengths / (np.percentile(strengths, _BRIGHTEST_PERCENTILE) + 1e-20), 1) ** 2
    reaches = 0.7 * CELL_SPACING * np.exp(0.5j * np.angle(directions))
    picture = np.zeros(_SIZE, np.uint8)
    for cell in np.argsort(levels):
        ends = _IRIS + CELLS.ravel()[cell] + np.array([-1, 1]) * reaches[cell]
        start, end = np.column_stack([ends.real, ends.imag]).round().astype(int).tolist()
        cv2.line(picture, start, end, (255 * float(levels[cell]),), 2, cv2.LINE_AA)
    return picture / np.float32(255)


def save_rebuilt(trial: VesselTrial, path: Path) -> None:
    """Draw a few eyes' vessels, beside what is rebuilt under each hash. The file is as sensitive as a photograph."""
    condition = trial.conditions[0].usable
    shown = np.unique(condition.eyes[condition.enrolled], return_index=True)[1][:_EYES_SHOWN]
    places = np.arange(_SIZE[1]) + 1j * np.arange(_SIZE[0])[:, None] - _IRIS
    fields = [VesselField(trial.patterns[index]) for index in condition.enrolled[shown].tolist()]
    columns = {"The vessels": [field.strength_at(places) for field in fields]}
    for scheme in sorted(HASHERS):
        columns[f"Rebuilt under {scheme}"] = [draw_code(code) for code in trial.rebuilt(scheme)[shown]]

    figure = Figure(figsize=(3.4 * len(columns), 2.1 * len(shown)), layout="constrained")
    grid = figure.subplots(len(shown), len(columns), squeeze=False)
    for panels, (title, pictures) in zip(grid.T, columns.items(), strict=True):
        panels[0].set_title(title)
        for axes, picture in zip(panels, pictures, strict=True):
            axes.imshow(picture, cmap="gray", vmin=0, vmax=1)
            axes.set_axis_off()
    plots.save(figure, path)
