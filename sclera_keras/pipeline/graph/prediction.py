"""Running a network inside a graph that many threads call at once."""

from typing import Any

import keras
import tensorflow as tf

_ADDITIONS = ("Add", "AddV2", "AddN")


def predict(model: keras.Model, inputs: tf.Tensor) -> Any:
    """`model(inputs)` in inference mode, traced so that concurrent calls are safe.

    Where oneDNN is on, Grappler fuses a convolution with the residual addition that follows it. That kernel keeps its
    buffers in the node rather than in the call, so two calls at once corrupt the heap, at any input size. An
    `EnsureShape` before each addition of feature maps costs nothing, and stops the fusion. Unlike a lock or an
    environment variable, it holds however TensorFlow was imported, and it is saved with the graph.
    """
    if tf.executing_eagerly():  # nothing is fused
        return model(inputs, training=False)
    graph = tf.compat.v1.get_default_graph()
    traced_before = len(graph.get_operations())
    outputs = model(inputs, training=False)
    # The graph is edited, and not the model, since a user's own layers can add in any way.
    for operation in graph.get_operations()[traced_before:]:
        if operation.type in _ADDITIONS and all(summand.shape.rank != 1 for summand in operation.inputs):
            for index, summand in enumerate(list(operation.inputs)):
                operation._update_input(index, tf.ensure_shape(summand, summand.shape))
    return outputs
