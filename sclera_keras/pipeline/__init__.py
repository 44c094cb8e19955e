"""A photograph to an `Eye`: presets, the graph that runs them, and the verdict on quality."""

from sclera_keras.pipeline.pipeline import EyeReader, Pipeline

__all__ = ["EyeReader", "Pipeline"]
