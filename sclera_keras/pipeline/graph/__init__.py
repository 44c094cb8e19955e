"""Finding the sclera and its vessels in TensorFlow graph ops. Start at `cascade`.

Sizes and corners are (rows, columns). An iris is a float32 tensor (x, y, radius), in pixels. A plane is float32
(rows, columns), and a picture has channels too. Stored templates depend on every result here.
"""
