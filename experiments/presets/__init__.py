"""Trains the shipped presets from scratch, on any Keras back end.

`sclera_keras.training` streams a user's files through imgaug, at some hundred pictures a second. These runs need
thousands, so they render their material into memory and augment it on the accelerator, inside the training step.
"""
