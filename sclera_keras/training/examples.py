"""Turns photographs into one network's training examples, with the cascade's own preprocessing.

Examples are written to disk once, so that each pass reads small files and a resumed run finds them ready.
"""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import tensorflow as tf

from sclera_keras.datasets import Record
from sclera_keras.errors import InputError
from sclera_keras.io import images
from sclera_keras.io.cutting import reduce
from sclera_keras.io.files import replacing
from sclera_keras.io.parallel import Progress
from sclera_keras.pipeline.graph import patches
from sclera_keras.pipeline.graph.cascade import apply_mask
from sclera_keras.pipeline.graph.eye_graph import IMAGE, EyeGraph
from sclera_keras.pipeline.graph.image_ops import resize, to_levels
from sclera_keras.pipeline.presets import Network, Preset
from sclera_keras.training.runs import read_each

_WINDOW_PATCH = (256, 256)  # the examples of a network that traces the window, which has no patch size of its own
_SCLERA = 1  # its class number


@dataclass(frozen=True)
class Example:
    """An .npy file of uint8 (rows, columns, channels + 1): a network's input, then each pixel's class."""

    path: Path
    record: Record


class ExampleFolder:
    """Keeps the examples that `make` gives for a record and its RGB pixels, stacked along a first axis.

    An example in `folder` is used again only for the same `key` and files.
    """

    def __init__(self, folder: Path, key: object, make: Callable[[Record, np.ndarray], np.ndarray]) -> None:
        self._folder = folder
        self._key = key
        self._make = make

    def prepare(
        self, records: Sequence[Record], part: str, progress: Progress, on_error: Callable[[InputError], None]
    ) -> list[Example]:
        """Make the examples of one `part` of a split, or find them made. For vessels, a photograph gives several."""
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)  # examples are pieces of photographs
        by_record = read_each(
            partial(self._examples_of, part), records, f"Preparing {part} examples", progress, on_error
        )
        examples = [example for group in by_record for example in group]
        if not examples:
            raise InputError(f"none of the {len(records)} {part} photographs gave an example")
        return examples

    def _examples_of(self, part: str, record: Record) -> list[Example]:
        source = repr((self._key, record.file_stamps(), record.masks))
        folder = self._folder / part / hashlib.sha256(source.encode()).hexdigest()[:16]
        done = folder / "done"
        if not done.exists():
            arrays = self._make(record, images.read_image(record.path))
            folder.mkdir(parents=True, exist_ok=True)
            for index, array in enumerate(arrays):
                with replacing(folder / f"{index}.npy") as draft:
                    np.save(draft, array)
            done.touch()
        return [Example(path, record) for path in sorted(folder.glob("[0-9]*.npy"))]


def whole_photographs(size: tuple[int, int], folder: Path) -> ExampleFolder:
    """Examples for a model that tells eyes apart by the photograph, reduced to `size` as `benchmark` reduces it."""
    return ExampleFolder(folder, ("photographs", size), lambda record, image: _without_classes(reduce(image, size)))


def _without_classes(image: np.ndarray) -> np.ndarray:
    """One example whose labels come from its record."""
    return np.dstack([image, np.zeros(image.shape[:2], np.uint8)])[None]


class ExampleMaker(ExampleFolder):
    """Makes the examples for one stage of a preset, whose earlier stages do the steps before it.

    With `predicted_masks`, vessel examples are masked by the sclera that the preset finds, even where there is a true
    one. Without `clips_labels`, they keep the traced vessels that lie outside that mask.
    """

    def __init__(
        self, stage: str, preset: Preset, folder: Path, predicted_masks: bool = False, clips_labels: bool = True
    ) -> None:
        self._predicted_masks = predicted_masks
        self._clips_labels = clips_labels
        # A sclera network of more than two classes labels its own examples. No other network affects its own.
        self._labels_itself = stage == "sclera" and preset.networks[stage].arguments.get("classes", 2) > 2
        others = preset if self._labels_itself else preset.with_stage(stage, Network("keras"), preset.settings)
        self._graph = EyeGraph(preset)
        make = {"sclera": self._sclera, "vessels": self._vessels, "scleranet": self._map}[stage]
        super().__init__(folder, (stage, others.fingerprint, predicted_masks, clips_labels), make)

    def _sclera(self, record: Record, image: np.ndarray) -> np.ndarray:
        cascade = self._graph.cascade(image)
        size = cascade.settings.sclera_size
        mask = record.read_mask("sclera", image.shape).astype(np.float32)
        sclera = resize(mask[..., None], size)[..., 0] > 0.5
        other_classes = np.zeros(size)
        if self._labels_itself:
            # The mask says nothing of the iris, so outside the sclera the network's own classes are kept.
            not_sclera = np.arange(cascade.overview.shape[-1]) != _SCLERA
            other_classes = np.argmax(cascade.overview * not_sclera, -1)
        classes = np.where(sclera, _SCLERA, other_classes)
        return np.dstack([np.round(cascade.reduced), classes]).astype(np.uint8)[None]

    def _vessels(self, record: Record, image: np.ndarray) -> np.ndarray:
        cascade = self._graph.cascade(image)
        takes_truth = "sclera" in record.masks and not self._predicted_masks
        sclera = record.read_mask("sclera", image.shape) if takes_truth else self._found_sclera(image)
        vessels = record.read_mask("vessels", image.shape)
        size = cascade.settings.patch_size
        if cascade.settings.tracing != "patches":
            layers = np.dstack([image, 255 * np.uint8(vessels), 255 * np.uint8(sclera)])
            layers = np.round(cascade.window.view(layers)).astype(np.uint8)
            image = layers[..., :3]
            vessels = layers[..., 3] > 127
            sclera = layers[..., 4] > 127
            size = _WINDOW_PATCH
        masked = apply_mask(tf.constant(image), sclera)
        shown = image if cascade.settings.tracing == "unmasked" else masked
        labelled = np.dstack([shown, np.uint8(vessels & np.asarray(sclera) if self._clips_labels else vessels)])
        return tf.gather(patches.cut(tf.constant(labelled), size), patches.occupied(patches.cut(masked, size))).numpy()

    def _map(self, record: Record, image: np.ndarray) -> np.ndarray:
        return _without_classes(self._vessel_map(image).numpy())

    @cached_property
    def _found_sclera(self) -> tf.types.experimental.PolymorphicFunction:
        return tf.function(lambda image: self._graph.cascade(image).sclera, [IMAGE], autograph=False)

    @cached_property
    def _vessel_map(self) -> tf.types.experimental.PolymorphicFunction:
        return tf.function(lambda image: to_levels(self._graph.cascade(image).vessel_map), [IMAGE], autograph=False)
