"""Eye recognition from a colour photograph. Names are imported on first use, so TensorFlow loads only when needed."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from sclera_keras import _moved, errors

if TYPE_CHECKING:
    from sclera_keras import models
    from sclera_keras.errors import InputError, ServerError, UnusablePhotograph
    from sclera_keras.eye import Eye
    from sclera_keras.gallery import Gallery
    from sclera_keras.pipeline import Pipeline
    from sclera_keras.recogniser import Recogniser
    from sclera_keras.serving.client import ServedPipeline

_moved.install()

__version__ = "0.1.0"
__all__ = [
    "Eye",
    "Gallery",
    "InputError",
    "Pipeline",
    "Recogniser",
    "ServedPipeline",
    "ServerError",
    "UnusablePhotograph",
    "errors",
    "models",
]

_HOMES = {
    "Eye": "eye",
    "Gallery": "gallery",
    "InputError": "errors",
    "Pipeline": "pipeline",
    "Recogniser": "recogniser",
    "ServedPipeline": "serving.client",
    "ServerError": "errors",
    "UnusablePhotograph": "errors",
}


def __getattr__(name: str) -> Any:
    if name == "models" or name in _moved.MOVED:
        return import_module(f"sclera_keras.{name}")
    if name in _HOMES:
        return getattr(import_module(f"sclera_keras.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'sclera_keras' has no attribute {name!r}")
