"""A folder of photographs as a `tf.data.Dataset`, for plain `Model.fit`."""

import os
import tempfile
import threading
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from sclera_keras.datasets.split_files import Split
from sclera_keras.errors import InputError
from sclera_keras.io.parallel import Progress, silently
from sclera_keras.pipeline.presets import STAGES, Network, Preset, Settings
from sclera_keras.pipeline.settings import SIZE_SETTING
from sclera_keras.pipeline.shipped_networks import preset_holding
from sclera_keras.training.examples import ExampleFolder, ExampleMaker, whole_photographs
from sclera_keras.training.inputs import OwnAugmentation, Photographs
from sclera_keras.training.material import ExampleReader
from sclera_keras.training.parts import MASK_STAGES, WHOLE, chosen_split, divided, eyes_of
from sclera_keras.training.pools import Draw, batch_spec, map_in_numpy, read_batch
from sclera_keras.training.recipes import RECIPES
from sclera_keras.training.runs import reraise

_PHOTOGRAPH_TASKS = ("recognition", "periocular")  # of `benchmark`
_PHOTOGRAPH_SIZE = (224, 224)  # what `benchmark` gives a model that takes any size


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
    augment: bool | OwnAugmentation | None = None,
    seed: int = 0,
    cache: str | os.PathLike[str] | None = None,
    progress: Progress = silently,
    on_error: Callable[[InputError], None] = reraise,
) -> tf.data.Dataset:
    """Make the examples of one stage or task, ready for `fit` or `evaluate`.

    Args:
        data: A dataset's folder or manifest.
        stage: `sclera`, `vessels` or `scleranet`. Or `recognition` or `periocular`, for whole photographs with their
            identities, divided as for that benchmark.
        part: `training`, `validation` or `test`. With identities, validation is on photographs of the training eyes.
        split: A split file, or `all` to keep no subject for testing. By default the paper's split, which `train` and
            `benchmark` take too.
        mask_class: The class to take from masks that have several, such as `1` or `red`.
        batch: The examples in a batch, over all replicas. The last may be short.
        size: An input's rows and columns. By default 360×480, 400×400 for ScleraNET, and 224×224 for whole photographs.
        preset: What you gave `get_network`, to fine-tune its network. The examples are then made as that takes them.
            Otherwise they are the paper's: whole photographs; masked patches; whole vessel maps.
        augment: Whether to augment, afresh in each epoch; by default only the training part is. A stage has the paper's
            augmentation. Whole photographs are turned, shifted, zoomed, relit and blurred, but never mirrored.
            Your own function takes its place: `augment(image, target, rng)` returns one example's new image and target.
            It is given NumPy arrays, of which pictures and masks are uint8, and a seeded `numpy.random.Generator`.
            Several threads call it at once.
        seed: Decides the order and the augmentation, but not the split.
        cache: A folder that keeps the prepared examples for the next call. It holds pieces of the photographs.
        progress: Reports on the preparation.
        on_error: Is given each photograph that cannot be used. If it returns, that one is left out.

    Returns:
        One epoch of (inputs, targets), shuffled for training. For the first two stages those are float32 RGB in 0-255
        and int32 class numbers (batch, rows, columns). For ScleraNET they are float32 maps in 0-1, and the class
        numbers `identity` and `gaze`, with -1 for unknown. Whole photographs are float32 RGB in 0-255, with each eye's
        class number (batch,). The dataset's `identities` names the eyes by those numbers: the training eyes and then,
        in the test part of whole photographs, the test eyes.

    Raises:
        InputError: The stage or part is unknown, the data has nothing for them, or `augment` returns no example.

    Example:
        >>> model.fit(dataset("SBVPI/", "sclera"), validation_data=dataset("SBVPI/", "sclera", "validation"), epochs=10)
    """
    if stage not in (*STAGES, *_PHOTOGRAPH_TASKS):
        raise InputError(f"unknown stage {stage!r}: expected one of {', '.join([*STAGES, *_PHOTOGRAPH_TASKS])}")
    if part not in Split._fields:
        raise InputError(f"unknown part {part!r}: expected one of {', '.join(Split._fields)}")
    augmentation = _augmentation(stage, part == "training" if augment is None else augment)
    parts = chosen_split(stage, data, split, mask_class)
    if stage not in MASK_STAGES or (split in (None, WHOLE) and not parts.test):
        parts = divided(stage, parts, RECIPES[stage if stage in STAGES else "scleranet"]["cpu"].validation_share)
    records = getattr(parts, part)
    if not records:
        raise InputError(f"{data}: this split has no {part} photograph for {stage}")
    identities = [] if stage in MASK_STAGES else eyes_of(parts.training)
    if stage in _PHOTOGRAPH_TASKS and part == "test":
        identities += eyes_of(records)

    scratch = tempfile.TemporaryDirectory(prefix="sclera-keras-")
    examples = _maker(stage, preset, size, Path(cache or scratch.name)).prepare(records, part, progress, on_error)
    photographs = Photographs(examples, augmentation, identities)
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


def _augmentation(stage: str, augment: bool | OwnAugmentation) -> str | OwnAugmentation | None:
    if isinstance(augment, keras.Layer):
        raise InputError("`augment` takes a function of (image, target, rng): put a Keras layer in your model instead")
    if callable(augment):
        return augment
    if augment not in (True, False):
        raise InputError(f"`augment` is True, False or a function of (image, target, rng), and not {augment!r}")
    if not augment:
        return None
    return "identities" if stage in _PHOTOGRAPH_TASKS else RECIPES[stage]["paper"].augmentation


def _maker(
    stage: str, preset: str | os.PathLike[str] | None, size: tuple[int, int] | None, folder: Path
) -> ExampleFolder:
    if stage in STAGES:
        return ExampleMaker(stage, _design(stage, preset, size), folder)
    if preset is not None:
        raise InputError(f"no preset has a network for {stage}: for vessel maps, ask for the stage scleranet")
    if size is not None and (np.shape(size) != (2,) or np.asarray(size).dtype.kind != "i" or min(size) < 1):
        raise InputError(f"`size` is rows and columns, as two whole numbers from 1 up, and not {size!r}")
    return whole_photographs(size or _PHOTOGRAPH_SIZE, folder)


def _design(stage: str, preset: str | os.PathLike[str] | None, size: tuple[int, int] | None) -> Preset:
    """A preset whose settings prepare this stage's input as the caller's model takes it."""
    sized: dict[str, Any] = {SIZE_SETTING[stage]: size} if size else {}
    try:
        if preset is None:
            return Preset.load().with_stage(stage, Network("keras"), Settings(**sized))
        loaded = preset_holding(stage, preset)
        return replace(loaded, settings=replace(loaded.settings, **sized))
    except ValueError as error:
        raise InputError(str(error)) from None
