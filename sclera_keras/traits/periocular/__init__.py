"""The periocular trait: the texture of the skin around the eye (Raja et al.). It never loads TensorFlow."""

from sclera_keras.traits.periocular.v1 import CHI2, PeriocularV1, ProtectedPeriocularV1

__all__ = ["CHI2", "PeriocularV1", "ProtectedPeriocularV1"]
