"""A folder of photographs as a `tf.data.Dataset`, for plain `Model.fit`."""

import os
import tempfile
import threading
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from sclera_keras.datasets.paper_splits import split_of
from sclera_keras.datasets.split_files import Split
from sclera_keras.errors import InputError
from sclera_keras.io.parallel import Progress, silently
from sclera_keras.pipeline.presets import Network, Preset, Settings, check_stage
from sclera_keras.pipeline.settings import SIZE_SETTING
from sclera_keras.training.examples import ExampleMaker
from sclera_keras.training.material import ExampleReader
from sclera_keras.training.pools import Draw, batch_spec, map_in_numpy, read_batch
from sclera_keras.training.recipes import RECIPES
from sclera_keras.training.runs import divided, reraise

_TASKS = {"sclera": "sclera", "vessels": "vessels", "scleranet": "recognition"}


def dataset(
    data: str | os.PathLike[str],
    stage: str,
    part: str = "training",
    *,
    split: str | os.PathLike[str] | None = None,
    mask_class: str | None = None,
    batch: int = 4,
    size: tuple[int, int] | None = None,
    preset: str | os.PathLike[str] | None = None,
    augment: bool | None = None,
    seed: int = 0,
    cache: str | os.PathLike[str] | None = None,
    progress: Progress = silently,
    on_error: Callable[[InputError], None] = reraise,
) -> tf.data.Dataset:
    """Make the examples of one stage, ready for `fit` or `evaluate`.

    Args:
        data: A dataset's folder or manifest.
        stage: `sclera`, `vessels` or `scleranet`.
        part: `training`, `validation` or `test`.
        split: A split file. By default the paper's split for that stage, which `benchmark` draws too under this `seed`.
        mask_class: The class to take from masks that have several, such as `1` or `red`.
        batch: The examples in a batch, over all replicas. The last may be short.
        size: An input's rows and columns. By default the paper's: 360×480, and 400×400 for ScleraNET.
        preset: Make the examples as this preset's own network takes them, to fine-tune what `get_network` gave.
            Otherwise they are the paper's: whole photographs; masked patches; whole vessel maps.
        augment: With the paper's augmentation, drawn afresh in each epoch. By default, for the training part.
        seed: Decides the split, the order and the augmentation.
        cache: A folder that keeps the prepared examples for the next call. It holds pieces of the photographs.
        progress: Reports on the preparation.
        on_error: Is given each photograph that cannot be used. If it returns, that one is left out.

    Returns:
        One epoch of (inputs, targets), shuffled for training. For the first two stages those are float32 RGB in 0-255
        and int32 class numbers (batch, rows, columns). For ScleraNET they are float32 maps in 0-1, and the class
        numbers `identity` and `gaze`, with -1 for unknown; the dataset's `identities` then lists the training eyes.

    Raises:
        InputError: The stage or part is unknown, or the data has nothing for them.
        MissingExtra: The `train` extra is not installed.

    Example:
        >>> model.fit(dataset("SBVPI/", "sclera"), validation_data=dataset("SBVPI/", "sclera", "validation"), epochs=10)
    """
    from sclera_keras.training.inputs import Photographs

    if part not in Split._fields:
        raise InputError(f"unknown part {part!r}: expected one of {', '.join(Split._fields)}")
    recipe = RECIPES[check_stage(stage)]["paper"]
    parts = split_of(_TASKS[stage], data, split, seed, mask_class)
    identities = []
    if stage == "scleranet":
        parts = divided(stage, parts, recipe.validation_share, seed)
        identities = sorted({str(record.identity) for record in parts.training})
    scratch = tempfile.TemporaryDirectory(prefix="sclera-keras-")
    maker = ExampleMaker(stage, _design(stage, preset, size), Path(cache or scratch.name))
    examples = maker.prepare(getattr(parts, part), part, progress, on_error)

    is_augmented = part == "training" if augment is None else augment
    photographs = Photographs(examples, recipe.augmentation if is_augmented else None, identities)
    positions = tf.data.Dataset.range(len(examples))
    if part == "training":
        positions = positions.shuffle(len(examples), seed)
    options = tf.data.Options()
    options.experimental_distribute.auto_shard_policy = tf.data.experimental.AutoShardPolicy.DATA
    read = _FreshBatches(photographs, seed, scratch)
    batches = map_in_numpy(positions.batch(batch), read, batch_spec(photographs)).with_options(options)
    batches.identities = identities
    return batches


class _FreshBatches:
    """Reads an example with a new seed at each visit. It counts the visits, since a strategy may restart a dataset."""

    def __init__(self, reader: ExampleReader, seed: int, folder: object) -> None:
        self._reader = reader
        self._seed = seed
        self._folder = folder  # the examples are erased when the last dataset that reads them has gone
        self._visits: Counter[int] = Counter()
        self._lock = threading.Lock()

    def __call__(self, indices: np.ndarray) -> tuple:
        with self._lock:
            self._visits.update(indices.tolist())
            draws = [Draw(self._reader, index, [self._seed, index, self._visits[index]]) for index in indices.tolist()]
        return read_batch(draws)


def _design(stage: str, preset: str | os.PathLike[str] | None, size: tuple[int, int] | None) -> Preset:
    """A preset whose settings prepare this stage's input as the caller's model takes it."""
    sized: dict[str, Any] = {SIZE_SETTING[stage]: size} if size else {}
    try:
        if preset is None:
            return Preset.load().with_stage(stage, Network("keras"), Settings(**sized))
        loaded = Preset.load(preset)
        return replace(loaded, settings=replace(loaded.settings, **sized))
    except ValueError as error:
        raise InputError(str(error)) from None
