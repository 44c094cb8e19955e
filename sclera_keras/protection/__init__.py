"""Periocular features and revocable templates (Raja et al.), in NumPy and SciPy. Nothing here imports TensorFlow."""
