"""Batches drawn from weighted pools of material, through tf.data."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from sclera_keras.errors import InputError
from sclera_keras.training.material import Material, Workspace

_SEED_BOUND = 2**30  # leaves room in an int32 for `RandomGenerator` to count its draws
_PREFETCHED_BATCHES = 2  # a fixed number, since tf.data's autotuner may fill memory with them


@dataclass(frozen=True)
class Pool:
    """Material, with its share of a phase's examples.

    Attributes:
        material: Where the examples come from.
        count: How many to prepare. None is all, for material that has an end.
        weight: How often the pool is drawn from, relative to the phase's others.
        final_weight: If given, the weight moves in a straight line to this by the phase's last step.

    Raises:
        InputError: A count is below 1, or a weight is negative or not a number.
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
        """The weight at one point of the phase.

        Args:
            progress: 0 at the first step, and 1 at the last.

        Returns:
            A value from `weight` to `final_weight`.
        """
        if self.final_weight is None:
            return self.weight
        return self.weight + (self.final_weight - self.weight) * progress


class SeededBatch(NamedTuple):
    """One replica's share of a step.

    Attributes:
        examples: The objective's named tuple, each field with a new first axis.
        seed: int32 (2,), for the augmentation.
    """

    examples: tuple
    seed: tf.Tensor


class PoolStream:
    """The batches of one phase. What one holds depends on the seed and its step alone, so a resumed run is exact.

    A batch repeats no example of a pool that has enough, so a contrastive loss never meets an eye as its own impostor.

    Args:
        pools: What to draw from. Their material is prepared here.
        workspace: Keeps that material.
        batch: The examples in a step, over all replicas.
        steps: The length of the phase.
        seed: Decides every batch.

    Raises:
        InputError: A pool has no examples, or its examples differ in shape from the first pool's.
    """

    def __init__(self, pools: Sequence[Pool], workspace: Workspace, batch: int, steps: int, seed: int) -> None:
        self._pools = pools
        self._batch = batch
        self._steps = steps
        self._seed = seed
        self._readers = [pool.material.prepare(pool.count, workspace) for pool in pools]
        self._example_spec = self._common_spec()

    def batches(self, steps: range, shards: int, shard: int, batch: int) -> tf.data.Dataset:
        """One worker's part of some steps. It reads no other worker's examples.

        Args:
            steps: Counted from 0.
            shards: The number of workers.
            shard: Which of them this is.
            batch: The examples that one replica takes in a step.

        Returns:
            For each step, a `SeededBatch` for each of this worker's replicas.
        """
        local_replicas = self._batch // (shards * batch)
        specs = tf.nest.flatten(self._example_spec)

        def read(position: np.int64) -> list[np.ndarray]:
            step, local_replica = divmod(int(position), local_replicas)
            first_slot = (shard * local_replicas + local_replica) * batch
            return self._read(step, range(first_slot, first_slot + batch))

        def load(position: tf.Tensor) -> SeededBatch:
            dtypes = [spec.dtype for spec in specs]
            seed, *fields = tf.numpy_function(read, [position], [tf.int32, *dtypes], stateful=False)
            shaped = [tf.ensure_shape(field, [batch, *spec.shape]) for field, spec in zip(fields, specs, strict=True)]
            return SeededBatch(tf.nest.pack_sequence_as(self._example_spec, shaped), tf.ensure_shape(seed, [2]))

        positions = tf.data.Dataset.range(steps.start * local_replicas, steps.stop * local_replicas)
        return positions.map(load).prefetch(_PREFETCHED_BATCHES * local_replicas)

    def _read(self, step: int, slots: range) -> list[np.ndarray]:
        """The augmentation's seed, then each field of the examples in these slots of the step's batch."""
        rng = np.random.default_rng([self._seed, step])
        pool_numbers, indices = self._choose(step, rng)
        slot_seeds = rng.integers(_SEED_BOUND, size=self._batch)
        augmentation_seeds = rng.integers(_SEED_BOUND, size=(self._batch, 2), dtype=np.int32)
        examples = [
            self._readers[pool_numbers[slot]].read(int(indices[slot]), np.random.default_rng(slot_seeds[slot]))
            for slot in slots
        ]
        fields = [np.stack(field) for field in zip(*examples, strict=True)]
        return [augmentation_seeds[slots.start], *fields]

    def _choose(self, step: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """For each slot of the batch, a pool and an example in it."""
        progress = step / max(self._steps - 1, 1)
        weights = np.array([pool.weight_at(progress) for pool in self._pools])
        pool_numbers = rng.choice(len(weights), self._batch, p=weights / weights.sum())
        indices = np.zeros(self._batch, np.int64)
        for number, reader in enumerate(self._readers):
            (slots,) = np.nonzero(pool_numbers == number)
            indices[slots] = rng.choice(len(reader), len(slots), replace=len(slots) > len(reader))
        return pool_numbers, indices

    def _common_spec(self) -> tuple:
        """The objective's named tuple, holding the shape and dtype of each field."""
        specs = []
        for pool, reader in zip(self._pools, self._readers, strict=True):
            if not len(reader):
                raise InputError(f"{pool.material} has no examples")
            example = reader.read(0, np.random.default_rng(0))
            specs.append(tf.nest.map_structure(lambda array: tf.TensorSpec(array.shape, array.dtype), example))
            if specs[-1] != specs[0]:
                raise InputError(f"{pool.material} cannot share a batch with {self._pools[0].material}: shapes differ")
        return specs[0]
