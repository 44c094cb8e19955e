"""The sclera trait: where the vessels lie on the white of the eye."""

from sclera_keras.traits.sclera.v1 import SCLERA_THRESHOLD, ScleraV1
from sclera_keras.traits.sclera.v2 import ScleraV2
from sclera_keras.traits.sclera.v3 import ScleraV3

__all__ = ["SCLERA_THRESHOLD", "ScleraV1", "ScleraV2", "ScleraV3"]
