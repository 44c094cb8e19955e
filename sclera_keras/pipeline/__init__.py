"""From a picture to an `Eye`: the finder, the presets, and the two runtimes that run them."""

from sclera_keras.pipeline.pipeline import Pipeline
from sclera_keras.pipeline.reader import EyeReader

__all__ = ["EyeReader", "Pipeline"]
