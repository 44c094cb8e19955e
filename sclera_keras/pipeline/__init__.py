"""A photograph to an `Eye`: presets, the graph that runs them, and the verdict on quality."""

from sclera_keras.pipeline.pipeline import Pipeline
from sclera_keras.pipeline.reader import EyeReader

__all__ = ["EyeReader", "Pipeline"]
