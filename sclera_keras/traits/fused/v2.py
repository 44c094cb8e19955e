"""Template version `vessels-and-bsif-2`."""

from sclera_keras.traits.fused.v1 import FusedV1
from sclera_keras.traits.sclera import ScleraV2


class FusedV2(FusedV1):
    """Version 1, with version 2 of the sclera's template."""

    version = "vessels-and-bsif-2"
    sclera = ScleraV2()
