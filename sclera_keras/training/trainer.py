"""Training steps and validation under any tf.distribute strategy."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from sclera_keras.errors import InputError
from sclera_keras.training.recipes import Recipe


def default_strategy() -> tf.distribute.Strategy:
    """The workers of `TF_CONFIG`, or else every GPU here. Workers must call it before any other TensorFlow op."""
    if os.environ.get("TF_CONFIG"):
        try:
            return tf.distribute.MultiWorkerMirroredStrategy()
        except (ValueError, KeyError, AttributeError) as error:
            raise InputError(f"TF_CONFIG does not describe a cluster: {error}") from None
    many = len(tf.config.list_physical_devices("GPU")) > 1
    return tf.distribute.MirroredStrategy() if many else tf.distribute.get_strategy()


class Trainer:
    """Builds a model under `strategy` and trains it as `recipe` says, for a run of `steps`.

    The recipe's batch is shared among the replicas, so a step sees the same examples however many there are.
    """

    def __init__(
        self,
        build: Callable[[], keras.Model],
        recipe: Recipe,
        steps: int,
        strategy: tf.distribute.Strategy | None = None,
    ) -> None:
        self.strategy, self._recipe = strategy or tf.distribute.get_strategy(), recipe
        self._replicas = self.strategy.num_replicas_in_sync
        if recipe.batch % self._replicas:
            raise InputError(f"a batch of {recipe.batch} cannot be shared by {self._replicas} replicas: give --batch")
        on_gpu = bool(tf.config.list_physical_devices("GPU"))
        with self.strategy.scope(), _precision("mixed_float16" if on_gpu else keras.config.dtype_policy()):
            self.model, self.optimizer = build(), recipe.optimizer_for(steps)
            if keras.config.dtype_policy().name == "mixed_float16":
                self.optimizer = keras.optimizers.LossScaleOptimizer(self.optimizer)
            recipe.prepare(self.model)
            self.optimizer.build(self.model.trainable_variables)
        self._gradients = tf.function(self._gradients_of, autograph=False, jit_compile=on_gpu and self._replicas == 1)

    @property
    def is_chief(self) -> bool:
        """Whether this worker is the one that writes results."""
        return bool(getattr(self.strategy.extended, "should_checkpoint", True)) if self._replicas > 1 else True

    def distributed(self, batches: Callable[[int, int, int], tf.data.Dataset]) -> Any:
        """`batches` takes the number of shards, this worker's shard, and one replica's batch size."""
        size = self._recipe.batch // self._replicas
        return self.strategy.distribute_datasets_from_function(
            lambda context: batches(context.num_input_pipelines, context.input_pipeline_id, size)
        )

    @tf.function(autograph=False)
    def step(self, batch: tuple) -> tf.Tensor:
        """One update. Returns the batch's mean loss."""

        def on_replica(share: tuple) -> tf.Tensor:
            loss, gradients = self._gradients(share)
            self.optimizer.apply(gradients, self.model.trainable_variables)
            return loss

        return self.strategy.reduce("SUM", self.strategy.run(on_replica, (batch,)), None)

    def _gradients_of(self, share: tuple) -> tuple[tf.Tensor, list[tf.Tensor]]:
        inputs, targets = share
        with tf.GradientTape() as tape:
            losses = self._recipe.losses(self.model(inputs, training=True), targets)
            loss = (tf.reduce_mean(losses) + sum(self.model.losses)) / self._replicas
            scaled = self.optimizer.scale_loss(loss)
        return loss, tape.gradient(scaled, self.model.trainable_variables)

    def validate(self, batches: Callable[[int, int, int], tf.data.Dataset]) -> float:
        """The mean loss over every example. Each worker takes a shard, and all get the same answer."""
        cluster = getattr(self.strategy.extended, "_make_input_context", tf.distribute.InputContext)()
        shard = batches(cluster.num_input_pipelines, cluster.input_pipeline_id, self._recipe.batch // self._replicas)
        losses = np.concatenate([np.zeros(0), *(self._losses(*batch) for batch in shard)])
        total, count = self._summed(tf.constant([losses.sum(), len(losses)], tf.float32)).numpy()
        return float(total / count)

    @tf.function(autograph=False, reduce_retracing=True)
    def _losses(self, inputs: tf.Tensor, targets: Any) -> tf.Tensor:
        return self._recipe.losses(self.model(inputs, training=False), targets)

    def _summed(self, values: tf.Tensor) -> tf.Tensor:
        return self.strategy.reduce("SUM", self.strategy.run(tf.identity, (values,)), None)


@contextmanager
def _precision(policy: Any) -> Iterator[None]:
    before = keras.config.dtype_policy()
    keras.config.set_dtype_policy(policy)
    try:
        yield
    finally:
        keras.config.set_dtype_policy(before)
