"""Finding the sclera and its vessels. The neural path is TensorFlow graph ops throughout. Start at `cascade`.

Sizes and corners are (rows, columns). An iris is a float32 tensor (x, y, radius), in pixels.
The cascade, the window and the pattern compute stored templates, so a change to their results breaks galleries.
"""
