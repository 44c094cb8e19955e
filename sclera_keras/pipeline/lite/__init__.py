"""Running a preset on LiteRT, with no TensorFlow.

The stages are those of `pipeline.stages`, converted. Only the cutting and resizing between them is written again here,
in NumPy, and `tests/pipeline/test_runtimes.py` holds the two together.
"""
