"""Finding eyes in any picture: each iris's place and size, the eye's tilt and side, and whose eye it is.

A scanner proposes eyes over a pyramid of the picture. An inspector judges and measures each, and then they are paired.
Both are Keras networks (`models/finder.py`) that ship as LiteRT files, so this never loads TensorFlow.
"""

from sclera_keras.pipeline.finder.finder import find_close_up, find_people
from sclera_keras.pipeline.finder.networks import finder_fingerprint
from sclera_keras.pipeline.finder.sighting import Person, Sighting

__all__ = ["Person", "Sighting", "find_close_up", "find_people", "finder_fingerprint"]
