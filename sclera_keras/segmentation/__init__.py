"""Finding the sclera and its vessels. The neural path is TensorFlow graph ops throughout."""
