"""Running a SavedModel as a server does."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import tensorflow as tf
from numpy.typing import ArrayLike

Signature = Callable[[Mapping[str, ArrayLike]], dict[str, np.ndarray]]  # from named batches to named batches


@contextmanager
def served_from(folder: Path, signature: str = "serving_default") -> Iterator[Signature]:
    """Load one version as TF Serving does, in a session and with none of its Python, and yield one signature."""
    with tf.compat.v1.Session(graph=tf.Graph()) as session:
        meta_graph = tf.compat.v1.saved_model.load(session, ["serve"], str(folder))
        definition = meta_graph.signature_def[signature]
        fetches = {name: tensor.name for name, tensor in definition.outputs.items()}

        def run(inputs: Mapping[str, ArrayLike]) -> dict[str, np.ndarray]:
            feeds = {definition.inputs[name].name: value for name, value in inputs.items()}
            return session.run(fetches, feeds)

        yield run
