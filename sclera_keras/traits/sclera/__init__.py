"""The sclera trait: where the vessels lie on the white of the eye."""

from sclera_keras.traits.sclera.versions import SCLERA_1, SCLERA_2, SCLERA_3, SCLERA_4, SCLERA_THRESHOLD

__all__ = ["SCLERA_1", "SCLERA_2", "SCLERA_3", "SCLERA_4", "SCLERA_THRESHOLD"]
