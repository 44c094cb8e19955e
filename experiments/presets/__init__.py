"""The recipes and material of the shipped weights. `sclera_keras.training` does the training.

`train` is the command, `recipes` the data that it reads, and `material` the sources that a recipe names. `regions`,
`tiles` and `maps` make their arrays, in processes that load no TensorFlow.
"""
