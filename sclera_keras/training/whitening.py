"""Fitting ScleraNET's descriptor layer in closed form, after its convolutions have been trained.

A narrow ScleraNET learns a descriptor with few effective dimensions, and its global mean forgets where each vessel lay.
So the layer is fitted again, to features that keep their place, such that two views of one eye differ equally little in
every direction: within-class covariance normalisation. It is not in the paper.
"""

from dataclasses import dataclass, replace

import keras
import numpy as np
import tensorflow as tf
from scipy.linalg import eigh

from sclera_keras.models.scleranet import DESCRIPTOR_SIZE
from sclera_keras.pipeline.presets import Network
from sclera_keras.training.material import Workspace
from sclera_keras.training.pools import Pool

_BATCH = 64


@dataclass(frozen=True)
class Whitening:
    """The last step of a ScleraNET's recipe.

    Attributes:
        pool: Gives `MapPair`s at the network's size. Each is used as it is, and mirrored.
        shrinkage: Added to each direction's variance within an eye, as a share of their mean.
    """

    pool: Pool
    shrinkage: float = 0.1

    def fit(self, trained: Network, workspace: Workspace, seed: int) -> Network:
        """Rebuild a trained ScleraNET with `keeps_place` and a new descriptor. Its gaze head answers as before."""
        placed = replace(trained, arguments={**trained.arguments, "keeps_place": True}, arrays={})
        model = placed.build()
        old = trained.build()
        for layer in old.layers:
            if isinstance(layer, keras.layers.Conv2D):
                model.get_layer(layer.name).set_weights(layer.get_weights())
        descriptor = model.get_layer("descriptor")
        features = self._features(keras.Model(model.inputs[0], descriptor.input), workspace, seed)

        # The global means come last, and are all that the old descriptor saw.
        old_kernel, old_bias = old.get_layer("descriptor").get_weights()
        gaze_kernel, gaze_bias = old.get_layer("gaze").get_weights()
        global_means = len(old_kernel)
        rows = features.reshape(-1, features.shape[-1])
        gaze_logits = (rows[:, -global_means:] @ old_kernel + old_bias) @ gaze_kernel + gaze_bias

        scales = _balancing_scales(rows, global_means)
        kernel = scales[:, None] * within_class_whitening(features * scales, DESCRIPTOR_SIZE, self.shrinkage)
        mean = rows.mean(0)
        descriptor.set_weights([kernel, -mean @ kernel])
        new_gaze_kernel = np.linalg.lstsq((rows - mean) @ kernel, gaze_logits - gaze_logits.mean(0), rcond=1e-4)[0]
        model.get_layer("gaze").set_weights([new_gaze_kernel, gaze_logits.mean(0)])
        return placed.with_weights_of(model, half=True)

    def _features(self, trunk: keras.Model, workspace: Workspace, seed: int) -> np.ndarray:
        """float32 (pairs, 2, features)."""
        reader = self.pool.material.prepare(self.pool.count, workspace)
        pairs = np.stack([reader.read(index, np.random.default_rng([seed, index]))[0] for index in range(len(reader))])
        maps = np.concatenate([pairs, pairs[..., ::-1]]).reshape(-1, *pairs.shape[2:], 1)
        predict = tf.function(trunk, autograph=False, reduce_retracing=True)
        batches = [predict(maps[start : start + _BATCH] / np.float32(255)) for start in range(0, len(maps), _BATCH)]
        return np.concatenate(batches).astype(np.float32).reshape(2 * len(pairs), 2, -1)


def within_class_whitening(pairs: np.ndarray, size: int, shrinkage: float) -> np.ndarray:
    """The projection (features, size) onto the top principal components, under which a pair's difference is white.

    `pairs` is (classes, 2, features): two samples of each class. The projection applies to centred features.
    """
    count = pairs.shape[-1]
    _, components = eigh(np.cov(pairs.reshape(-1, count), rowvar=False), subset_by_index=(count - size, count - 1))
    differences = (pairs[:, 0] - pairs[:, 1]) @ components
    variances, directions = eigh(differences.T @ differences / (2 * len(pairs)))
    return components @ directions / np.sqrt(variances + shrinkage * variances.mean())


def _balancing_scales(rows: np.ndarray, global_means: int) -> np.ndarray:
    """Scales under which the local features and the global means each have a variance of 1 in all."""
    parts = np.split(rows.var(0), [-global_means])
    return np.concatenate([np.full(len(part), 1 / np.sqrt(part.sum() + 1e-12)) for part in parts])
