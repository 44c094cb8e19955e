"""The two ways to run a preset. TensorFlow is imported only if its runtime is used."""

import os
import sys
import threading
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from sclera_keras.errors import InputError, require
from sclera_keras.eye import GAZES
from sclera_keras.io.parallel import cores
from sclera_keras.pipeline.lite.cascade import LiteCascade
from sclera_keras.pipeline.lite.interpreter import LiteModel
from sclera_keras.pipeline.presets import Preset

if TYPE_CHECKING:
    from sclera_keras.pipeline.graph.eye_graph import EyeGraph

RUNTIMES = ("litert", "tensorflow")
Part = Literal["sclera", "vessels"]


class LiteRuntime:
    """Runs a preset's LiteRT file on an upright close-up, RGB uint8 (rows, columns, 3). Threads may share it."""

    name = "litert"

    def __init__(self, preset: Preset) -> None:
        assert preset.litert_file
        self._preset = preset
        self.stages = LiteModel(preset.litert_file.read_bytes(), preset.litert_file, threads=min(cores(), 4))
        _keep_freed_memory()

    def read(self, pixels: np.ndarray, pictures: bool) -> dict[str, Any]:
        """The `pattern`, `iris`, quality and `vessel_map`. With `pictures`, also `sclera` (bool), `vessels` (uint8)."""
        found = LiteCascade(pixels, self._preset.settings, self.stages)
        outputs = found.pattern_and_quality(self._preset.limits) | {"vessel_map": found.vessel_map}
        return outputs | {"sclera": found.sclera, "vessels": found.vessel_levels} if pictures else outputs

    def heads(self, vessel_map: np.ndarray) -> dict[str, Any]:
        """Run ScleraNET, for the `descriptor` and the `gaze`."""
        outputs = self.stages.run("scleranet", vessels=vessel_map)
        return {"descriptor": outputs["descriptor"], "gaze": GAZES[int(outputs["gaze"])] if "gaze" in outputs else ""}

    def probability(self, pixels: np.ndarray, part: Part) -> np.ndarray:
        """One map, float32 (rows, columns) in 0-1."""
        found = LiteCascade(pixels, self._preset.settings, self.stages)
        return found.sclera_probability if part == "sclera" else found.vessels


class TensorFlowRuntime:
    """Runs a preset's graph, with the methods of `LiteRuntime`."""

    name = "tensorflow"
    _started_in: int | None = None  # the process. TensorFlow's threads are not copied by a fork, so a child would hang.

    def __init__(self, preset: Preset) -> None:
        self._preset = preset
        self._graph: EyeGraph | None = None
        self._building = threading.Lock()

    def build(self) -> "EyeGraph":
        """Return the preset's graph, which the first call builds."""
        if TensorFlowRuntime._started_in not in (None, os.getpid()):
            raise InputError(
                "TensorFlow cannot run in a process that was forked after it started: use the LiteRT runtime, "
                "the 'spawn' start method, or open the first pipeline after the fork"
            )
        with self._building:
            if self._graph is None:
                require("tensorflow")
                require("keras")
                TensorFlowRuntime._started_in = os.getpid()
                from sclera_keras.pipeline.graph.eye_graph import EyeGraph

                self._graph = EyeGraph(self._preset)
        return self._graph

    def read(self, pixels: np.ndarray, pictures: bool) -> dict[str, Any]:
        graph = self.build()
        return _as_python(graph.read_with_pictures(pixels) if pictures else graph.read(pixels))

    def heads(self, vessel_map: np.ndarray) -> dict[str, Any]:
        return _as_python(self.build().heads(vessel_map))

    def probability(self, pixels: np.ndarray, part: Part) -> np.ndarray:
        graph = self.build()
        return {"sclera": graph.sclera_probability, "vessels": graph.vessel_probability}[part](pixels).numpy()


def choose_runtime(preset: Preset, asked: str | None) -> str:
    """Check the runtime that was `asked` for. The default is LiteRT, if it can run the preset and no GPU is in use."""
    if asked not in (None, *RUNTIMES):
        raise InputError(f"unknown runtime {asked!r}: expected {' or '.join(RUNTIMES)}")
    if asked == "litert" and not preset.litert_file:
        cause = "it has no LiteRT file: run `convert` on its folder"
        if not preset.is_convertible:
            cause = "a Keras model, a classical method and the run-time augmentation all need TensorFlow"
        raise InputError(f"LiteRT cannot run this preset, since {cause}")
    return asked or ("litert" if preset.litert_file and not _has_gpu() else "tensorflow")


def _has_gpu() -> bool:
    """Only a TensorFlow that is already imported is asked: importing it takes longer than a GPU saves."""
    tensorflow = sys.modules.get("tensorflow")
    return bool(tensorflow and tensorflow.config.list_physical_devices("GPU"))


def _keep_freed_memory() -> None:
    """Stop glibc from returning a photograph's buffers to the system, only to fault them in again for the next one.

    It keeps twice the largest block that it has seen freed, of up to 32 MiB. This block is never touched.
    """
    np.empty(32_000_000, np.uint8)


def _as_python(tensors: dict[str, Any]) -> dict[str, Any]:
    values = {name: tensor.numpy() for name, tensor in tensors.items()}
    return {name: value.decode() if isinstance(value, bytes) else value for name, value in values.items()}
