"""Training steps and validation under any tf.distribute strategy."""

import math
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Protocol

import keras
import numpy as np
import tensorflow as tf

from sclera_keras.errors import InputError
from sclera_keras.models.layers import Tensor

# Takes the number of workers, this worker's index, and one replica's batch size. Gives this worker's batches.
ShardedBatches = Callable[[int, int, int], tf.data.Dataset]


class StepRecipe(Protocol):
    """What decides a training step. A `recipes.Recipe` is one, and so is a `phases.Phase`."""

    @property
    def batch(self) -> int:
        """The examples in a step, over all replicas."""

    def prepare(self, model: keras.Model) -> None:
        """Set a new model's regularisers, and freeze any layers.

        Args:
            model: It is changed in place.
        """

    def optimizer_for(self, steps: int) -> keras.optimizers.Optimizer:
        """Make the optimizer.

        Args:
            steps: The length of the run, for its schedule.

        Returns:
            A new optimizer.
        """

    def inputs_and_targets(self, batch: tuple) -> tuple[Tensor, Tensor]:
        """Do whatever augmentation belongs inside the step.

        Args:
            batch: One replica's share, as the dataset gives it.

        Returns:
            The model's input, and the targets for `losses`.
        """

    def losses(self, outputs: Tensor, targets: Tensor) -> Tensor:
        """Score a batch.

        Args:
            outputs: The model's.
            targets: From `inputs_and_targets`.

        Returns:
            Each example's loss.
        """


def default_strategy() -> tf.distribute.Strategy:
    """Choose the devices. A worker of a cluster must call this before any other TensorFlow op.

    Returns:
        A strategy over the workers of `TF_CONFIG`, or else over every GPU here, or else for one device.

    Raises:
        InputError: `TF_CONFIG` is set, and describes no cluster.
    """
    if os.environ.get("TF_CONFIG"):
        try:
            return tf.distribute.MultiWorkerMirroredStrategy()
        except (ValueError, KeyError, AttributeError) as error:
            raise InputError(f"TF_CONFIG does not describe a cluster: {error}") from None
    if len(tf.config.list_physical_devices("GPU")) > 1:
        return tf.distribute.MirroredStrategy()
    return tf.distribute.get_strategy()


def is_chief(strategy: tf.distribute.Strategy | None) -> bool:
    """Find whether this worker is the one that writes results.

    Args:
        strategy: The run's. None is one device.

    Returns:
        False for all but one worker of a cluster.
    """
    if strategy is None or strategy.num_replicas_in_sync == 1:
        return True
    return bool(getattr(strategy.extended, "should_checkpoint", True))


def shareable_batch(batch: int, strategy: tf.distribute.Strategy) -> int:
    """Round a batch size up until the replicas can share it equally.

    Args:
        batch: A recipe's.
        strategy: The run's.

    Returns:
        The least multiple of the number of replicas that is no smaller.
    """
    replicas = strategy.num_replicas_in_sync
    return replicas * math.ceil(batch / replicas)


class Trainer:
    """A model and its optimizer, with the steps that train and validate it. On a GPU it uses mixed precision.

    The recipe's batch is shared among the replicas, so a step sees the same examples however many there are.

    Args:
        build: Makes the model. It is called once, under `strategy`.
        recipe: Gives the batch size, the optimizer and the loss.
        steps: The length of the run, for the optimizer's schedule.
        strategy: By default, the current one.

    Attributes:
        model: What `build` made.
        optimizer: The recipe's, which a `LossScaleOptimizer` wraps under `mixed_float16`.
        strategy: The one in use.

    Raises:
        InputError: The replicas cannot share the batch equally.
    """

    def __init__(
        self,
        build: Callable[[], keras.Model],
        recipe: StepRecipe,
        steps: int,
        strategy: tf.distribute.Strategy | None = None,
    ) -> None:
        self.strategy = strategy or tf.distribute.get_strategy()
        self._recipe = recipe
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
            self.model = build()
            optimizer = recipe.optimizer_for(steps)
            self.optimizer = keras.optimizers.LossScaleOptimizer(optimizer) if scales_loss else optimizer
            recipe.prepare(self.model)
            self.optimizer.build(self.model.trainable_variables)

        # Keras checks for overflow, and clips, before it sums the replicas' gradients. Both must see the whole batch,
        # so for them each replica is first given an equal part of the sum.
        clips = optimizer.global_clipnorm is not None
        self._equalises_gradients = self._replicas > 1 and (scales_loss or clips)
        if clips:
            optimizer.global_clipnorm /= self._replicas

        compiles = on_gpu and self._replicas == 1
        self._gradients = tf.function(self._loss_and_gradients, autograph=False, jit_compile=compiles)

    @property
    def is_chief(self) -> bool:
        """Whether this worker is the one that writes results."""
        return is_chief(self.strategy)

    def distributed(self, batches: ShardedBatches) -> tf.distribute.DistributedDataset:
        """Spread batches over the replicas.

        Args:
            batches: Takes the number of workers, this worker's index, and one replica's batch size.

        Returns:
            The batches that `step` takes.
        """
        return self.strategy.distribute_datasets_from_function(lambda context: self._shard(batches, context))

    @tf.function(autograph=False)
    def step(self, batch: tuple) -> tf.Tensor:
        """Update the weights once. Under `mixed_float16`, an overflow on any replica skips the update.

        Args:
            batch: One from `distributed`. On one device, a plain batch will do.

        Returns:
            The batch's mean loss, with any regularisers'.
        """

        def on_replica(share: tuple) -> tf.Tensor:
            loss, gradients = self._gradients(share)
            if self._equalises_gradients:
                gradients = _mean_over_replicas(gradients)
            self.optimizer.apply(gradients, self.model.trainable_variables)
            return loss

        return self.strategy.reduce("SUM", self.strategy.run(on_replica, (batch,)), None)

    def validate(self, batches: ShardedBatches) -> float:
        """Score the model without changing it. Each worker takes a shard, and all get the same answer.

        Args:
            batches: As for `distributed`.

        Returns:
            The mean loss over every example.
        """
        context = getattr(self.strategy.extended, "_make_input_context", tf.distribute.InputContext)()
        by_batch = [self._validation_losses(batch) for batch in self._shard(batches, context)]
        losses = np.concatenate([np.zeros(0), *by_batch])  # a worker's shard may be empty
        total, count = self._sum_over_replicas(tf.constant([losses.sum(), len(losses)], tf.float32)).numpy()
        return float(total / count)

    def _shard(self, batches: ShardedBatches, context: tf.distribute.InputContext) -> tf.data.Dataset:
        return batches(context.num_input_pipelines, context.input_pipeline_id, self._replica_batch)

    def _loss_and_gradients(self, share: tuple) -> tuple[tf.Tensor, list[tf.Tensor | None]]:
        inputs, targets = self._recipe.inputs_and_targets(share)
        with tf.GradientTape() as tape:
            losses = self._recipe.losses(self.model(inputs, training=True), targets)
            loss = (tf.reduce_mean(losses) + sum(self.model.losses)) / self._replicas
            scaled_loss = self.optimizer.scale_loss(loss)
        return loss, tape.gradient(scaled_loss, self.model.trainable_variables)

    @tf.function(autograph=False, reduce_retracing=True)
    def _validation_losses(self, batch: tuple) -> tf.Tensor:
        inputs, targets = self._recipe.inputs_and_targets(batch)
        return self._recipe.losses(self.model(inputs, training=False), targets)

    def _sum_over_replicas(self, values: tf.Tensor) -> tf.Tensor:
        return self.strategy.reduce("SUM", self.strategy.run(tf.identity, (values,)), None)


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
