"""The vessel maps that `segnet`'s own cascade traces, with the identities that eq. 13.4 classifies."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

import cv2
import numpy as np

from experiments import real_data
from experiments.presets import macros
from experiments.presets.close_ups import views_of
from experiments.presets.maps import true_maps
from experiments.presets.seeds import MACRO_SEED, TRUE_MAP_SEED
from sclera_keras.datasets.synthetic import render
from sclera_keras.eye import GAZES
from sclera_keras.io.files import read_arrays
from sclera_keras.pipeline.lite.cascade import LiteCascade
from sclera_keras.pipeline.lite.interpreter import LiteModel
from sclera_keras.pipeline.presets import Preset
from sclera_keras.training.material import Arrays, ExampleReader, Workspace

_SIZE = (128, 192)  # the rows and columns at which the window is kept
_FRAME = (720, 360)  # width and height: two of the vessel network's patches
_IRIS_WIDTHS = (240, 300)  # pixels
_NOISE = 0.25  # of a lifelike camera's. A real close-up has far more pixels to average.
_MACRO_VIEWS = 4
_MACRO_ZOOMS = (1.2, 1.9)  # from the window's scale
_UNKNOWN_GAZE = -1


@dataclass(frozen=True)
class TracedMaps:
    """The cascade's maps of two photographs of each rendered identity."""

    def prepare(self, count: int | None, workspace: Workspace) -> ExampleReader:
        files = workspace.files("traced-maps", range(count or 1), partial(traced_maps, _cascade(workspace)))
        return _MapReader(files, views=(0, 1))


@dataclass(frozen=True)
class DrawnMaps:
    """The same identities, drawn straight from their vessels at a fifth of the cost.

    Two views are for training, and a third at the same gaze for validation: a softmax cannot name a new identity.
    """

    part: real_data.TrainingPart = "train"

    def prepare(self, count: int | None, workspace: Workspace) -> ExampleReader:
        files = workspace.files("drawn-maps", range(count or 1), drawn_maps)
        return _MapReader(files, views=(0, 1) if self.part == "train" else (2,))


@dataclass(frozen=True)
class MacroMaps:
    """The training macros, each an identity of its own from `first_identity`, recoloured and rescaled four times."""

    first_identity: int

    def prepare(self, count: int | None, workspace: Workspace) -> ExampleReader:
        chosen = real_data.macros("train")[:count]
        files = workspace.files("macro-maps", range(len(chosen)), partial(macro_maps, _cascade(workspace), chosen))
        return _MapReader(files, range(_MACRO_VIEWS), self.first_identity)


@dataclass(frozen=True)
class _MapReader:
    files: Sequence[Path]
    views: Sequence[int]
    first_identity: int = 0

    def __len__(self) -> int:
        return len(self.files)

    def read(self, index: int, rng: np.random.Generator) -> tuple:
        from sclera_keras.training.objectives import LabelledMap  # the processes that trace maps need no TensorFlow

        identity, view = _held(self.files[index]), rng.choice(self.views)
        return LabelledMap(identity["maps"][view], np.int32(self.first_identity + index), identity["gazes"][view])


_held = cache(read_arrays)


def drawn_maps(identity: int) -> Arrays:
    """Even numbers are the eyes that keep their lids from view to view, as real ones do."""
    return true_maps(_SIZE, True, 2 * identity)


def traced_maps(preset: Path, identity: int) -> Arrays:
    """The first of the views that `drawn_maps` draws, and either the second or the one at another gaze."""
    rng = np.random.default_rng([TRUE_MAP_SEED, identity, 11])
    views = views_of(TRUE_MAP_SEED, 2 * identity, is_lifelike=True)
    maps, gazes = [], []
    for eye, capture in (views[0], views[rng.choice([1, 3], p=[0.8, 0.2])]):
        centre = (_FRAME[0] / 2, _FRAME[1] * (0.47 - 0.03 * capture.pose.lid_pull))
        capture = capture.with_pose(size=_FRAME, centre=centre, iris_width=rng.uniform(*_IRIS_WIDTHS))
        capture = replace(capture, camera=replace(capture.camera, noise=_NOISE * capture.camera.noise))
        maps.append(_traced(preset, render(eye, capture).image))
        gazes.append(GAZES.index(capture.gaze))
    return {"maps": np.stack(maps), "gazes": np.array(gazes, np.int32)}


def macro_maps(preset: Path, chosen: Sequence[real_data.Macro], number: int) -> Arrays:
    """Each copy is cut to the eye, as a close-up is: the cascade loses an eye in a whole upright macro."""
    rng = np.random.default_rng([MACRO_SEED, number, 3])
    maps = []
    for zoom in rng.uniform(*_MACRO_ZOOMS, _MACRO_VIEWS):
        image = macros.recoloured(chosen[number], rng)
        rows = image.shape[1] * 2 // 3
        top = int(np.clip(macros.middle_row(chosen[number]) - rows * rng.uniform(0.45, 0.55), 0, len(image) - rows))
        enlarged = cv2.resize(image[top : top + rows], None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)
        maps.append(_traced(preset, enlarged))
    return {"maps": np.stack(maps), "gazes": np.full(_MACRO_VIEWS, _UNKNOWN_GAZE, np.int32)}


def _cascade(workspace: Workspace) -> Path:
    """Write `segnet` with the networks that this run trained, converted, for other processes to open."""
    shipped = Preset.load("segnet")
    preset = replace(shipped, networks={**shipped.networks, **workspace.networks})
    folder = workspace.folder / f"cascade-{preset.fingerprint}"
    preset.save(folder)
    if not Preset.load(folder).litert_file:
        Preset.load(folder).convert()
    return folder


def _traced(folder: Path, image: np.ndarray) -> np.ndarray:
    preset, stages = _opened(folder)
    window = LiteCascade(image, preset.settings, stages).window_vessels
    return cv2.convertScaleAbs(cv2.resize(window, _SIZE[::-1], interpolation=cv2.INTER_AREA), alpha=255)


@cache
def _opened(folder: Path) -> tuple[Preset, LiteModel]:
    preset = Preset.load(folder)
    assert preset.litert_file
    return preset, LiteModel(preset.litert_file.read_bytes(), preset.litert_file)
