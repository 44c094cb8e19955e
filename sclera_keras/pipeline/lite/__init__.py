"""Running a preset on LiteRT, with no TensorFlow.

The stages are converted from `pipeline.graph`. Only the cutting and resizing between them is written again here, in
NumPy, and `tests/pipeline/test_runtimes.py` checks that the two agree.
"""
