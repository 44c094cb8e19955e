"""A user's system that takes a photograph to one vector."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from sclera_keras.benchmarking.bench import Arrays, Bench
from sclera_keras.benchmarking.protocols.names import match_names
from sclera_keras.benchmarking.systems.system import Card, System
from sclera_keras.datasets import Record
from sclera_keras.errors import InputError
from sclera_keras.io import images
from sclera_keras.io.cutting import reduce
from sclera_keras.pipeline.keras_methods import KerasMethod, behaviour_of, input_shapes, rescaled

_FREE_SIZE = (224, 224)
_LUMA = np.array([[0.299], [0.587], [0.114]], np.float32)


@dataclass(frozen=True)
class Embedder:
    """A system that gives a vector for each photograph."""

    card: Card
    vector_of: Callable[[Record], Any]  # gives None for a refusal
    key: object = None  # for the cache: it changes whenever the vectors would. None if that cannot be told.

    def vectors(self, bench: Bench, records: Sequence[Record]) -> np.ndarray:
        """float32 (records, length), with a row of NaN for a refusal."""

        def read(record: Record) -> Arrays:
            vector = self.vector_of(record)
            return {"vector": np.asarray([] if vector is None else vector, np.float32).ravel()}

        def cached(record: Record) -> np.ndarray:
            return bench.cached(self.key, lambda: read(record), record)["vector"]

        vectors = bench.each(cached, records, f"Describing with {self.card.name}", threaded=self.key is not None)
        lengths = {len(vector) for vector in vectors} - {0}
        if len(lengths) != 1 or not all(np.isfinite(vector).all() for vector in vectors):
            cause = "it refused every photograph" if not lengths else "expected finite vectors of one length"
            raise InputError(f"{self.card.name}: {cause}")
        return np.stack([vector if len(vector) else np.full(max(lengths), np.nan, np.float32) for vector in vectors])


def cosines(probes: np.ndarray, references: np.ndarray) -> np.ndarray:
    """Between every row of `probes` and of `references`. A vector of zeros scores 0."""
    first, second = (
        rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12) for rows in (probes, references)
    )
    return first @ second.T


def of_function(system: System) -> Embedder:
    """For a `system` that is a function of RGB uint8 pixels."""
    return Embedder(Card.of(system, "your own function"), lambda record: system.method(images.read_image(record.path)))


def of_folder(bench: Bench, system: System, folder: Path) -> Embedder:
    """For a `system` that is a `folder` with a `<stem>.npy` for each photograph of a `bench`."""
    files = sorted(folder.rglob("[!.]*.npy"))
    matches = match_names([str(file) for file in files], bench.photographs)
    if not any(record.path in matches for record in bench.split.test):
        raise InputError(f"{folder}: not a preset, and it has no vector such as {bench.split.test[0].path.stem}.npy")

    def vector_of(record: Record) -> np.ndarray | None:
        if record.path not in matches:
            return None
        file = files[matches[record.path]]
        try:
            return np.load(file, allow_pickle=False).astype(np.float32)
        except (ValueError, EOFError):
            raise InputError(f"{file}: not an array of numbers") from None

    return Embedder(Card.of(system, "your own vectors"), vector_of)


def of_model(system: System, method: KerasMethod) -> Embedder:
    """For a Keras `method` that takes the whole photograph, and has one output or a layer named `descriptor`."""
    import keras

    model = method.opened()
    if input_shapes(model) and any(layer.name == "descriptor" for layer in model.layers):
        model = keras.Model(model.inputs[0], model.get_layer("descriptor").output)
    channels = 1 if takes_grey(model) else 3
    rows, columns, _ = method.input_shape(model, _FREE_SIZE, channels)
    scaling = method.scaling or "0-255"

    def vector_of(record: Record) -> np.ndarray:
        levels = reduce(images.read_image(record.path), (rows, columns)).astype(np.float32)
        inputs = rescaled(levels @ _LUMA if channels == 1 else levels, scaling)
        vector, *others = keras.tree.flatten(model(inputs[None], training=False))
        if others:
            raise InputError(f"{method.name}: expected one output, to compare by cosine")
        return np.asarray(vector)

    given = f"the photograph at {rows}×{columns}, scaled {scaling}"
    key = (behaviour_of(model, (rows, columns, channels)), given)
    parameters = model.count_params() if model.built else None
    return Embedder(Card.of(system, "your own", parameters=parameters, input=given), vector_of, key)


def takes_grey(model: Any) -> bool:
    """Whether a Keras `model` declares one channel."""
    return [shape[-1] for shape in input_shapes(model)] == [1]
