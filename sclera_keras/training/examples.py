"""Photographs to what one network is trained on, through the cascade's own preprocessing.

Examples are written to disk once, so that each pass reads small files and a resumed run finds them ready.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import tensorflow as tf

from sclera_keras.datasets import Record
from sclera_keras.errors import InputError
from sclera_keras.io import images
from sclera_keras.io.files import replacing
from sclera_keras.io.parallel import Progress, each_file
from sclera_keras.pipeline.graph import IMAGE, EyeGraph
from sclera_keras.pipeline.presets import Preset
from sclera_keras.segmentation import patches
from sclera_keras.segmentation.cascade import apply_mask
from sclera_keras.segmentation.image_ops import resize, to_levels

_WINDOW_PATCH = (256, 256)


@dataclass(frozen=True)
class Example:
    """An .npy file of uint8 (rows, columns, channels + 1): the network's input, then each pixel's class."""

    path: Path
    record: Record


class ExampleMaker:
    """Makes the examples for one stage of `preset`, whose other stages do the steps before it."""

    def __init__(self, stage: str, preset: Preset, folder: Path) -> None:
        self._preset, self._folder = preset, folder
        self._make = {"sclera": self._sclera, "vessels": self._vessels, "scleranet": self._map}[stage]
        self._graph = EyeGraph(preset)

    def prepare(
        self, records: Sequence[Record], part: str, progress: Progress, on_error: Callable[[InputError], None]
    ) -> list[Example]:
        """The examples of one part of a split. `on_error` hears of each photograph that cannot be used."""
        jobs = [(record, self._folder / part / str(index)) for index, record in enumerate(records)]
        examples: list[Example] = []
        for result in progress(each_file(self._stored, jobs), len(jobs), f"Preparing {part} examples"):
            on_error(result) if isinstance(result, InputError) else examples.extend(result)
        if not examples:
            raise InputError(f"none of the {len(records)} {part} photographs gave an example")
        return examples

    def _stored(self, job: tuple[Record, Path]) -> list[Example]:
        record, folder = job
        if not (folder / "done").exists():
            made = self._make(record, images.read_image(record.path))
            folder.mkdir(parents=True, exist_ok=True)
            for index, example in enumerate(made):
                with replacing(folder / f"{index}.npy") as draft:
                    np.save(draft, example)
            (folder / "done").touch()
        return [Example(path, record) for path in sorted(folder.glob("[0-9]*.npy"))]

    def _sclera(self, record: Record, image: np.ndarray) -> np.ndarray:
        found = self._graph.cascade(image)
        size = found.settings.sclera_size
        sclera = resize(record.read_mask("sclera", image.shape).astype(np.float32)[..., None], size)
        classes = np.zeros(size)
        if self._preset.networks["sclera"].arguments.get("classes", 2) > 2:
            # The mask says nothing of the iris, so there the network keeps its own opinion.
            classes = np.argmax(found.overview * (np.arange(found.overview.shape[-1]) != 1), -1)
        return np.dstack([np.round(found.reduced), np.where(sclera[..., 0] > 0.5, 1, classes)]).astype(np.uint8)[None]

    def _vessels(self, record: Record, image: np.ndarray) -> np.ndarray:
        found, size = self._graph.cascade(image), self._preset.settings.patch_size
        sclera = record.read_mask("sclera", image.shape) if "sclera" in record.masks else found.sclera
        layers = np.dstack([image, 255 * np.uint8(record.read_mask("vessels", image.shape)), 255 * np.uint8(sclera)])
        if found.settings.tracing == "window":
            layers, size = np.round(found.window.view(layers)).astype(np.uint8), _WINDOW_PATCH
        # Traced vessels can lie outside the sclera, where the network is shown nothing.
        masked = apply_mask(np.dstack([layers[..., :3], np.uint8(layers[..., 3] > 127)]), layers[..., 4] > 127)
        cut = patches.cut(masked, size)
        return tf.gather(cut, patches.occupied(cut)).numpy()

    def _map(self, record: Record, image: np.ndarray) -> np.ndarray:
        vessels = self._vessel_map(image).numpy()
        return np.dstack([vessels, np.zeros_like(vessels)])[None]

    @cached_property
    def _vessel_map(self) -> tf.types.experimental.PolymorphicFunction:
        return tf.function(lambda image: to_levels(self._graph.cascade(image).vessel_map), [IMAGE], autograph=False)
