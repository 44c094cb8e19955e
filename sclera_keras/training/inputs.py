"""tf.data pipelines that stream examples from disk."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import tensorflow as tf

from sclera_keras.eye import GAZES
from sclera_keras.io.parallel import cores
from sclera_keras.training.examples import Example
from sclera_keras.training.loading import load_batch
from sclera_keras.training.recipes import Recipe


class Stream:
    """Batches of `examples`. With `identities` the targets are ScleraNET's two heads; without, each pixel's class.

    What a training batch holds depends on the seed and its step alone, so a resumed run goes on exactly.
    Augmentation runs in `processes`, by default one for every two cores.
    """

    def __init__(
        self, examples: Sequence[Example], recipe: Recipe, seed: int, identities: Sequence[str] = (), processes: int = 0
    ) -> None:
        self._processes = processes or min((cores() + 1) // 2, 16)
        self._examples, self._recipe, self._seed = examples, recipe, seed
        self._identities = {identity: number for number, identity in enumerate(identities)}
        self.shape = np.load(examples[0].path)[..., :-1].shape

    def training(self, steps: range, shards: int, shard: int, batch: int) -> tf.data.Dataset:
        """One worker's shard of the shuffled, augmented examples of these `steps`. It reads no other shard's files."""
        first, last = steps.start * self._recipe.batch, steps.stop * self._recipe.batch
        return self._batches(tf.data.Dataset.range(first + shard, last, shards), batch, True)

    def validation(self, shards: int, shard: int, batch: int) -> tf.data.Dataset:
        """One worker's shard of the examples, as they are."""
        return self._batches(tf.data.Dataset.range(shard, len(self._examples), shards), batch, False)

    def _batches(self, positions: tf.data.Dataset, batch: int, training: bool) -> tf.data.Dataset:
        rows = batch if training else None

        def load(positions: tf.Tensor) -> tuple:
            images, classes, identity, gaze = tf.numpy_function(
                self._load, [positions, training], [tf.uint8, tf.uint8, tf.int64, tf.int64], stateful=False
            )
            images = tf.cast(tf.ensure_shape(images, [rows, *self.shape]), tf.float32)
            if not self._identities:
                return images, tf.ensure_shape(classes, [rows, *self.shape[:2]])
            return images / 255, {"identity": tf.ensure_shape(identity, [rows]), "gaze": tf.ensure_shape(gaze, [rows])}

        # A thread that waits on a process looks idle to the autotuner, so their number is given.
        loaded = positions.batch(batch, drop_remainder=training).map(load, 2 * self._processes)
        return loaded.prefetch(tf.data.AUTOTUNE)

    def _load(self, positions: np.ndarray, training: bool) -> tuple[np.ndarray, ...]:
        drawn = [self._draw(at) if training else (self._examples[at], None) for at in positions.tolist()]
        files = [(example.path.absolute(), seed) for example, seed in drawn]
        records = [example.record for example, _ in drawn]
        return (
            *load_batch(files, self._recipe.augmentation, self._processes if training else 1),
            np.array([self._identities.get(record.identity or "", -1) for record in records], np.int64),
            np.array([GAZES.index(record.gaze) if record.gaze else -1 for record in records], np.int64),
        )

    def _draw(self, position: int) -> tuple[Example, int]:
        """The example at this place in the run, and the seed of its augmentation."""
        epoch, place = divmod(position, len(self._examples))
        index = _order(len(self._examples), self._seed, epoch)[place]
        fold = epoch % self._recipe.folds if self._recipe.folds else epoch
        return self._examples[index], int(np.random.default_rng([self._seed, index, fold]).integers(2**31))


@lru_cache(maxsize=4)
def _order(count: int, seed: int, epoch: int) -> list[int]:
    return np.random.default_rng([seed, epoch]).permutation(count).tolist()
