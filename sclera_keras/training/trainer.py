"""Training steps and validation under any tf.distribute strategy.

`Model.fit` would not do. With several replicas, Keras 3.16 clips each one's gradient and not the batch's, and an
overflow on any replica but the first makes the weights infinite.
"""

import math
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Protocol

import keras
import numpy as np
import tensorflow as tf

from sclera_keras.errors import InputError
from sclera_keras.training.objectives import Objective

# Takes the number of workers, this worker's index, and one replica's batch size. Gives this worker's batches.
ShardedBatches = Callable[[int, int, int], tf.data.Dataset]


class StepRecipe(Protocol):
    """The part of a `Phase` that decides a step. A `Recipe` has it too, so its steps can be timed with no data."""

    @property
    def batch(self) -> int: ...

    @property
    def objective(self) -> Objective: ...

    def optimizer_for(self, steps: int) -> keras.optimizers.Optimizer: ...


def default_strategy() -> tf.distribute.Strategy:
    """The workers of `TF_CONFIG`, or else every GPU here, or else one device.

    A worker of a cluster must call this before any other TensorFlow op.
    """
    if os.environ.get("TF_CONFIG"):
        try:
            return tf.distribute.MultiWorkerMirroredStrategy()
        except (ValueError, KeyError, AttributeError) as error:
            raise InputError(f"TF_CONFIG does not describe a cluster: {error}") from None
    if len(tf.config.list_physical_devices("GPU")) > 1:
        return tf.distribute.MirroredStrategy()
    return tf.distribute.get_strategy()


def is_chief(strategy: tf.distribute.Strategy) -> bool:
    """Whether this worker writes the results. In a cluster, only one does."""
    if strategy.num_replicas_in_sync == 1:
        return True
    return bool(getattr(strategy.extended, "should_checkpoint", True))


def wait_for_workers(strategy: tf.distribute.Strategy) -> None:
    """Return when every worker of a cluster has called this."""
    _sum_over_replicas(strategy, tf.zeros(())).numpy()


def shareable_batch(batch: int, strategy: tf.distribute.Strategy) -> int:
    """Round a batch size up to a multiple of the number of replicas."""
    replicas = strategy.num_replicas_in_sync
    return replicas * math.ceil(batch / replicas)


class Trainer:
    """A model and its optimizer, with the steps that train and validate it. On a GPU it uses mixed precision.

    The recipe's batch is shared among the replicas, so a step sees the same examples however many there are. `steps` is
    the length of the run, for the optimizer's schedule.

    Attributes:
        network: What `build` made, under the strategy.
        model: The network, with any heads that the objective adds.
    """

    def __init__(
        self,
        build: Callable[[], keras.Model],
        recipe: StepRecipe,
        steps: int,
        strategy: tf.distribute.Strategy | None = None,
    ) -> None:
        self.strategy = strategy or tf.distribute.get_strategy()
        self.is_chief = is_chief(self.strategy)
        self._objective = recipe.objective
        self._replicas = self.strategy.num_replicas_in_sync
        if recipe.batch % self._replicas:
            raise InputError(
                f"a batch of {recipe.batch} cannot be shared by {self._replicas} replicas: "
                f"give --batch {shareable_batch(recipe.batch, self.strategy)}"
            )
        self._replica_batch = recipe.batch // self._replicas

        on_gpu = bool(tf.config.list_physical_devices("GPU"))
        policy = keras.DTypePolicy("mixed_float16") if on_gpu else keras.config.dtype_policy()
        scales_loss = policy.name == "mixed_float16"
        with self.strategy.scope(), _precision(policy):
            self.network = build()
            self.model = self._objective.model_for(self.network)
            optimizer = recipe.optimizer_for(steps)
            self.optimizer = keras.optimizers.LossScaleOptimizer(optimizer) if scales_loss else optimizer
            self.optimizer.build(self.model.trainable_variables)

        # Keras checks for overflow, and clips, before it sums the replicas' gradients. Both must see the whole batch,
        # so for them each replica is first given an equal part of the sum.
        clips = optimizer.global_clipnorm is not None
        self._equalises_gradients = self._replicas > 1 and (scales_loss or clips)
        if clips:
            optimizer.global_clipnorm /= self._replicas

        compiles = on_gpu and self._replicas == 1
        self._gradients = tf.function(self._loss_and_gradients, autograph=False, jit_compile=compiles)

    def distributed(self, batches: ShardedBatches) -> tf.distribute.DistributedDataset:
        """Spread batches over the replicas, for `step`."""
        return self.strategy.distribute_datasets_from_function(lambda context: self._shard(batches, context))

    @tf.function(autograph=False)
    def step(self, examples: tuple, seed: tf.Tensor | None = None) -> tf.Tensor:
        """Update the weights once, and return the batch's mean loss. An overflow on any replica skips the update."""

        def on_replica(examples: tuple, seed: tf.Tensor) -> tf.Tensor:
            loss, gradients = self._gradients(examples, seed)
            if self._equalises_gradients:
                gradients = _mean_over_replicas(gradients)
            self.optimizer.apply(gradients, self.model.trainable_variables)
            return loss

        return self.strategy.reduce("SUM", self.strategy.run(on_replica, (examples, seed)), None)

    def validate(self, batches: ShardedBatches) -> float:
        """The mean loss over every example. Each worker takes a shard, and all get the same answer."""
        context = getattr(self.strategy.extended, "_make_input_context", tf.distribute.InputContext)()
        by_batch = [self._validation_losses(*batch) for batch in self._shard(batches, context)]
        losses = np.concatenate([np.zeros(0), *by_batch])  # a worker's shard may be empty
        total, count = _sum_over_replicas(self.strategy, tf.constant([losses.sum(), len(losses)], tf.float32)).numpy()
        return float(total / count)

    def _shard(self, batches: ShardedBatches, context: tf.distribute.InputContext) -> tf.data.Dataset:
        return batches(context.num_input_pipelines, context.input_pipeline_id, self._replica_batch)

    def _loss_and_gradients(self, examples: tuple, seed: tf.Tensor) -> tuple[tf.Tensor, list[tf.Tensor | None]]:
        inputs, targets = self._objective.augment(examples, seed)
        with tf.GradientTape() as tape:
            losses = self._objective.losses(self.model(inputs, training=True), targets)
            loss = (tf.reduce_mean(losses) + sum(self.model.losses)) / self._replicas
            scaled_loss = self.optimizer.scale_loss(loss)
        return loss, tape.gradient(scaled_loss, self.model.trainable_variables)

    @tf.function(autograph=False)
    def _validation_losses(self, examples: tuple, seed: tf.Tensor) -> tf.Tensor:
        inputs, targets = self._objective.augment(examples, seed)
        return self._objective.losses(self.model(inputs, training=False), targets)


def _sum_over_replicas(strategy: tf.distribute.Strategy, values: tf.Tensor) -> tf.Tensor:
    return strategy.reduce("SUM", strategy.run(tf.identity, (values,)), None)


def _mean_over_replicas(gradients: list[tf.Tensor | None]) -> list[tf.Tensor | None]:
    """A weight that the loss does not reach has no gradient, and stays so."""
    present = [gradient for gradient in gradients if gradient is not None]
    means = iter(tf.distribute.get_replica_context().all_reduce("MEAN", present))
    return [None if gradient is None else next(means) for gradient in gradients]


@contextmanager
def _precision(policy: keras.DTypePolicy) -> Iterator[None]:
    before = keras.config.dtype_policy()
    keras.config.set_dtype_policy(policy)
    try:
        yield
    finally:
        keras.config.set_dtype_policy(before)
