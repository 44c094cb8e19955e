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

    def training(self, first_step: int, last_step: int) -> tf.data.Dataset:
        """Shuffled, augmented batches for the steps from `first_step` up to `last_step`."""
        return self._batches(
            tf.data.Dataset.range(first_step * self._recipe.batch, last_step * self._recipe.batch), True
        )

    def validation(self) -> tf.data.Dataset:
        """Every example once, as it is."""
        return self._batches(tf.data.Dataset.range(len(self._examples)), False)

    def _batches(self, positions: tf.data.Dataset, training: bool) -> tf.data.Dataset:
        def load(position: tf.Tensor) -> tuple:
            image, classes, identity, gaze = tf.numpy_function(
                self._load, [position, training], [tf.uint8, tf.uint8, tf.int64, tf.int64], stateful=False
            )
            image = tf.cast(tf.ensure_shape(image, self.shape), tf.float32)
            if not self._identities:
                return image, tf.ensure_shape(classes, self.shape[:2])
            identity, gaze = tf.ensure_shape(identity, []), tf.ensure_shape(gaze, [])
            # A photograph whose gaze is unknown teaches the identity head alone.
            weights = {"identity": 1.0, "gaze": tf.cast(gaze >= 0, tf.float32)}
            return image / 255, {"identity": identity, "gaze": tf.maximum(gaze, 0)}, weights

        return positions.map(load, tf.data.AUTOTUNE).batch(self._recipe.batch).prefetch(tf.data.AUTOTUNE)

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
