"""tf.data pipelines that stream examples from disk."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial

import numpy as np
import tensorflow as tf

from sclera_keras.eye import GAZES
from sclera_keras.io.parallel import cores
from sclera_keras.training.examples import Example
from sclera_keras.training.loading import load_batch
from sclera_keras.training.recipes import Recipe

_MAX_PROCESSES = 16
_UNKNOWN = -1  # in place of an identity's or a gaze's number

# Takes a position in a dataset to its example, and the seed of its augmentation or None.
Drawer = Callable[[int], tuple[Example, int | None]]


class Stream:
    """Batches of examples. What one holds depends on the seed and its step alone, so a resumed run is exact.

    Args:
        examples: All of one shape.
        recipe: Gives the batch size and the augmentation.
        seed: Decides the order and the augmentation.
        identities: ScleraNET's classes, which make the targets its two heads'. With none, they are each pixel's class.
        processes: How many augment. By default, one for every two cores, up to 16.

    Attributes:
        shape: The rows, columns and channels of one input.
    """

    def __init__(
        self, examples: Sequence[Example], recipe: Recipe, seed: int, identities: Sequence[str] = (), processes: int = 0
    ) -> None:
        self._examples = examples
        self._recipe = recipe
        self._seed = seed
        self._identity_numbers = {identity: number for number, identity in enumerate(identities)}
        self._processes = processes or min((cores() + 1) // 2, _MAX_PROCESSES)
        self.shape = np.load(examples[0].path)[..., :-1].shape

    def training(self, steps: range, shards: int, shard: int, batch: int) -> tf.data.Dataset:
        """One worker's part of some steps, shuffled and augmented. It reads no other worker's files.

        Args:
            steps: Counted from 0.
            shards: The number of workers.
            shard: Which of them this is.
            batch: The examples that one replica takes in a step.

        Returns:
            Pairs of inputs and targets.
        """
        start = steps.start * self._recipe.batch
        stop = steps.stop * self._recipe.batch
        return self.drawn(tf.data.Dataset.range(start + shard, stop, shards), batch, self._draw, whole_batches=True)

    def validation(self, shards: int, shard: int, batch: int) -> tf.data.Dataset:
        """One worker's part of the examples, as they are.

        Args:
            shards: The number of workers.
            shard: Which of them this is.
            batch: The most examples in a batch.

        Returns:
            Pairs of inputs and targets.
        """
        positions = tf.data.Dataset.range(shard, len(self._examples), shards)
        return self.drawn(positions, batch, lambda position: (self._examples[position], None))

    def drawn(
        self, positions: tf.data.Dataset, batch: int, draw: Drawer, whole_batches: bool = False
    ) -> tf.data.Dataset:
        """Pairs of inputs and targets: what `draw` gives for the `positions`, a `batch` at a time.

        With `whole_batches`, a last one that is short is left out.
        """
        batch_size = batch if whole_batches else None

        def load(positions: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor | dict[str, tf.Tensor]]:
            images, classes, identities, gazes = tf.numpy_function(
                partial(self._load, draw), [positions], [tf.uint8, tf.uint8, tf.int64, tf.int64], stateful=False
            )
            images = tf.cast(tf.ensure_shape(images, [batch_size, *self.shape]), tf.float32)
            if not self._identity_numbers:
                return images, tf.cast(tf.ensure_shape(classes, [batch_size, *self.shape[:2]]), tf.int32)
            targets = {
                "identity": tf.ensure_shape(identities, [batch_size]),
                "gaze": tf.ensure_shape(gazes, [batch_size]),
            }
            return images / 255, targets

        # A thread that waits on a process looks idle to the autotuner, so their number is given.
        loaded = positions.batch(batch, drop_remainder=whole_batches).map(load, num_parallel_calls=2 * self._processes)
        return loaded.prefetch(tf.data.AUTOTUNE)

    def _load(self, draw: Drawer, positions: np.ndarray) -> tuple[np.ndarray, ...]:
        drawn = [draw(position) for position in positions.tolist()]
        draws = [(example.path.absolute(), seed) for example, seed in drawn]
        is_augmented = draws[0][1] is not None
        images, classes = load_batch(draws, self._recipe.augmentation, self._processes if is_augmented else 1)
        records = [example.record for example, _ in drawn]
        identities = [self._identity_numbers.get(record.identity or "", _UNKNOWN) for record in records]
        gazes = [GAZES.index(record.gaze) if record.gaze else _UNKNOWN for record in records]
        return images, classes, np.array(identities, np.int64), np.array(gazes, np.int64)

    def _draw(self, position: int) -> tuple[Example, int | None]:
        """The example at this position in the run, and the seed of its augmentation."""
        epoch, position_in_epoch = divmod(position, len(self._examples))
        index = _shuffled_indices(len(self._examples), self._seed, epoch)[position_in_epoch]
        fold = epoch % self._recipe.folds if self._recipe.folds else epoch
        seed = np.random.default_rng([self._seed, index, fold]).integers(2**31)
        return self._examples[index], int(seed)


@lru_cache(maxsize=4)
def _shuffled_indices(count: int, seed: int, epoch: int) -> list[int]:
    return np.random.default_rng([seed, epoch]).permutation(count).tolist()
