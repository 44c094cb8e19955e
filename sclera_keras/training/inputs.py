"""tf.data pipelines that stream examples from disk."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import tensorflow as tf

from sclera_keras.eye import GAZES
from sclera_keras.training.augmentation import augment
from sclera_keras.training.examples import Example
from sclera_keras.training.recipes import Recipe


class Stream:
    """Batches of `examples`. With `identities` the targets are ScleraNET's two heads; without, each pixel's class.

    What a training batch holds depends on the seed and its step alone, so a resumed run goes on exactly.
    """

    def __init__(self, examples: Sequence[Example], recipe: Recipe, seed: int, identities: Sequence[str] = ()) -> None:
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
        def load(position: tf.Tensor) -> tuple:
            image, classes, identity, gaze = tf.numpy_function(
                self._load, [position, training], [tf.uint8, tf.uint8, tf.int64, tf.int64], stateful=False
            )
            image = tf.cast(tf.ensure_shape(image, self.shape), tf.float32)
            if not self._identities:
                return image, tf.ensure_shape(classes, self.shape[:2])
            return image / 255, {"identity": tf.ensure_shape(identity, []), "gaze": tf.ensure_shape(gaze, [])}

        return positions.map(load, tf.data.AUTOTUNE).batch(batch, drop_remainder=training).prefetch(tf.data.AUTOTUNE)

    def _load(self, position: int, training: bool) -> tuple[np.ndarray, np.ndarray, np.int64, np.int64]:
        epoch, index = divmod(int(position), len(self._examples))
        if training:
            index = _order(len(self._examples), self._seed, epoch)[index]
        layers, record = np.load(self._examples[index].path), self._examples[index].record
        image, classes = np.ascontiguousarray(layers[..., :-1]), np.ascontiguousarray(layers[..., -1])
        if training:
            fold = epoch % self._recipe.folds if self._recipe.folds else epoch
            seed = int(np.random.default_rng([self._seed, index, fold]).integers(2**31))
            image, classes = augment(self._recipe.augmentation, image, classes, seed)
        gaze = GAZES.index(record.gaze) if record.gaze else -1
        return image, classes, np.int64(self._identities.get(record.identity or "", -1)), np.int64(gaze)


@lru_cache(maxsize=4)
def _order(count: int, seed: int, epoch: int) -> list[int]:
    return np.random.default_rng([seed, epoch]).permutation(count).tolist()
