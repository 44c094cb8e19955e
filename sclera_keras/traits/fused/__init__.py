"""The trait `both`: the sclera's vessels and the skin around the eye, from one photograph."""

from sclera_keras.traits.fused.fusion import FUSED, Both
from sclera_keras.traits.fused.v1 import FusedV1
from sclera_keras.traits.fused.v2 import FusedV2

__all__ = ["FUSED", "Both", "FusedV1", "FusedV2"]
