"""Pools of material, and the tf.data streams of batches that are drawn from them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from sclera_keras.errors import InputError
from sclera_keras.io.parallel import cores
from sclera_keras.training.material import ExampleReader, Material, Workspace

_SEED_BOUND = 2**30  # leaves room in an int32 for `RandomGenerator` to count its draws
_MAX_READING_THREADS = 32


@dataclass(frozen=True)
class Pool:
    """Material, with its share of a phase's examples.

    Attributes:
        material: Where the examples come from.
        count: How many to prepare. None is all, for material that has an end.
        weight: How often the pool is drawn from, relative to the phase's other pools.
        final_weight: If given, the weight moves in a straight line to this by the phase's last step.
    """

    material: Material
    count: int | None = None
    weight: float = 1.0
    final_weight: float | None = None

    def __post_init__(self) -> None:
        if self.count is not None and self.count < 1:
            raise InputError(f"a pool's count must be at least 1, got {self.count}")
        for weight in (self.weight, self.final_weight):
            if weight is not None and not 0 <= weight < math.inf:
                raise InputError(f"a pool's weight must be a number from 0 up, got {weight}")

    def weight_at(self, progress: float) -> float:
        """`progress` is 0 at the phase's first step, and 1 at its last."""
        if self.final_weight is None:
            return self.weight
        return self.weight + (self.final_weight - self.weight) * progress


class SeededBatch(NamedTuple):
    """One replica's share of a step: the stacked examples, and an int32 (2,) seed for the objective's augmentation."""

    examples: tuple
    seed: tf.Tensor


class Draw(NamedTuple):
    """One example of a batch, with the seed of any choice that its reader makes."""

    reader: ExampleReader
    number: int
    seed: Sequence[int]


class PoolStream:
    """Batches of `batch` examples, drawn at random by the pools' weights. It prepares the pools' material.

    A batch depends on the seed and its step alone, so a resumed run is exact. It repeats no example of a pool that has
    enough, so a contrastive loss never meets an eye as its own impostor.
    """

    def __init__(self, pools: Sequence[Pool], workspace: Workspace, batch: int, steps: int, seed: int) -> None:
        self._pools = pools
        self._batch = batch
        self._steps = steps
        self._seed = seed
        self._readers = [pool.material.prepare(pool.count, workspace) for pool in pools]
        self._length = steps * batch  # in examples
        specs = []
        for pool, reader in zip(pools, self._readers, strict=True):
            if not len(reader):
                raise InputError(f"{pool.material} has no examples")
            specs.append(batch_spec(reader))
            if specs[-1] != specs[0]:
                raise InputError(f"{pool.material} cannot share a batch with {pools[0].material}: shapes differ")

    def batches(self, steps: range, shards: int, shard: int, batch: int) -> tf.data.Dataset:
        """`SeededBatch`es of `batch` examples for worker `shard` of `shards`: one for each of its replicas, each step.

        A worker reads no other worker's examples. Steps count from 0.
        """
        return self._part(range(steps.start * self._batch, steps.stop * self._batch), shards, shard, batch)

    def all_batches(self, shards: int, shard: int, batch: int) -> tf.data.Dataset:
        """As `batches`, for the whole stream."""
        return self._part(range(self._length), shards, shard, batch)

    def _part(self, positions: range, shards: int, shard: int, batch: int) -> tf.data.Dataset:
        """`positions` count examples from the start of the stream."""

        def read(start: np.ndarray) -> SeededBatch:
            step, slot = divmod(int(start), self._batch)
            rng = np.random.default_rng([self._seed, step])
            draws = self._draws(step, rng)[slot : slot + min(batch, positions.stop - int(start))]
            seeds = rng.integers(_SEED_BOUND, size=(self._batch, 2), dtype=np.int32)
            return SeededBatch(read_batch(draws), seeds[slot])

        starts = np.array(positions[::batch], np.int64)
        owners = starts % self._batch // (self._batch // shards)
        size = None if len(positions) % batch else batch  # None where the last batch is short
        spec = SeededBatch(batch_spec(self._readers[0], size), tf.TensorSpec((2,), tf.int32))
        return map_in_numpy(tf.data.Dataset.from_tensor_slices(starts[owners == shard]), read, spec)

    def _draws(self, step: int, rng: np.random.Generator) -> list[Draw]:
        """The whole batch of one step."""
        progress = step / max(self._steps - 1, 1)
        weights = np.array([pool.weight_at(progress) for pool in self._pools])
        pool_numbers = rng.choice(len(weights), self._batch, p=weights / weights.sum())
        numbers = np.zeros(self._batch, np.int64)
        for pool_number, reader in enumerate(self._readers):
            (slots,) = np.nonzero(pool_numbers == pool_number)
            numbers[slots] = rng.choice(len(reader), len(slots), replace=len(slots) > len(reader))
        seeds = rng.integers(_SEED_BOUND, size=self._batch)
        return [
            Draw(self._readers[pool_number], int(number), [seed])
            for pool_number, number, seed in zip(pool_numbers, numbers, seeds, strict=True)
        ]


class EpochStream(PoolStream):
    """Every example once in each epoch, in a new order, whatever the pools' weights. `all_batches` gives one epoch.

    With `folds`, each example has only that many augmented copies, which come round again.
    """

    def __init__(
        self, pools: Sequence[Pool], workspace: Workspace, batch: int, seed: int, folds: int | None = None
    ) -> None:
        super().__init__(pools, workspace, batch, 1, seed)
        self._folds = folds
        self._examples = [(reader, number) for reader in self._readers for number in range(len(reader))]
        self._length = len(self._examples)

    def _draws(self, step: int, rng: np.random.Generator) -> list[Draw]:
        draws = []
        for position in range(step * self._batch, (step + 1) * self._batch):
            epoch, place = divmod(position, self._length)
            index = _shuffled(self._length, self._seed, epoch)[place]
            fold = epoch % self._folds if self._folds else epoch
            draws.append(Draw(*self._examples[index], [self._seed, index, fold]))
        return draws


@lru_cache(maxsize=4)
def _shuffled(count: int, seed: int, epoch: int) -> list[int]:
    return np.random.default_rng([seed, epoch]).permutation(count).tolist()


def read_batch(draws: Sequence[Draw]) -> tuple:
    """Read the examples, and stack each of their arrays along a new first axis."""
    examples = [reader.read(number, np.random.default_rng(seed)) for reader, number, seed in draws]
    return tf.nest.map_structure(lambda *arrays: np.stack(arrays), *examples)


def batch_spec(reader: ExampleReader, size: int | None = None) -> tuple:
    """The shapes and dtypes of a batch of `size` of the reader's examples."""
    example = reader.read(0, np.random.default_rng(0))
    return tf.nest.map_structure(lambda array: tf.TensorSpec((size, *array.shape), array.dtype), example)


def map_in_numpy(keys: tf.data.Dataset, read: Callable[[np.ndarray], Any], spec: tuple) -> tf.data.Dataset:
    """Call `read` on each key, in order and on several threads. It returns arrays that are nested as `spec` is."""
    dtypes = [each.dtype for each in tf.nest.flatten(spec)]

    def load(key: tf.Tensor) -> tuple:
        arrays = tf.numpy_function(lambda key: tf.nest.flatten(read(key)), [key], dtypes, stateful=False)
        nested = tf.nest.pack_sequence_as(spec, arrays)
        return tf.nest.map_structure(lambda array, each: tf.ensure_shape(array, each.shape), nested, spec)

    # Fixed numbers: the autotuner takes a thread that waits on a process for idle, and may fill memory with batches.
    return keys.map(load, num_parallel_calls=min(cores(), _MAX_READING_THREADS)).prefetch(2)
