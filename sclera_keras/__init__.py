"""Eye recognition from a colour photograph. Names are imported on first use, so TensorFlow loads only when needed."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from sclera_keras import _moved, errors

if TYPE_CHECKING:
    from sclera_keras import models
    from sclera_keras.benchmarking import benchmark
    from sclera_keras.errors import InputError, ServerError, UnusablePhotograph
    from sclera_keras.eye import Eye
    from sclera_keras.gallery import Gallery
    from sclera_keras.pipeline import Pipeline
    from sclera_keras.pipeline.keras_methods import KerasMethod
    from sclera_keras.pipeline.networks import get_network, put_network
    from sclera_keras.recogniser import Recogniser
    from sclera_keras.serving.client import ServedPipeline
    from sclera_keras.training.keras_data import dataset

_moved.install()

__version__ = "0.2.0"
__all__ = [
    "Eye",
    "Gallery",
    "InputError",
    "KerasMethod",
    "Pipeline",
    "Recogniser",
    "ServedPipeline",
    "ServerError",
    "UnusablePhotograph",
    "benchmark",
    "dataset",
    "errors",
    "get_network",
    "models",
    "put_network",
]

_HOMES = {
    "Eye": "eye",
    "Gallery": "gallery",
    "InputError": "errors",
    "KerasMethod": "pipeline.keras_methods",
    "Pipeline": "pipeline",
    "Recogniser": "recogniser",
    "ServedPipeline": "serving.client",
    "ServerError": "errors",
    "UnusablePhotograph": "errors",
    "benchmark": "benchmarking",
    "dataset": "training.keras_data",
    "get_network": "pipeline.networks",
    "put_network": "pipeline.networks",
}


def __getattr__(name: str) -> Any:
    if name == "models" or name in _moved.MOVED:
        return import_module(f"sclera_keras.{name}")
    if name in _HOMES:
        return getattr(import_module(f"sclera_keras.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'sclera_keras' has no attribute {name!r}")
