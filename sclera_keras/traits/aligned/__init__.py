"""The trait `periocular-aligned`: the skin around both eyes, which the finder cuts out of a face and levels."""

from sclera_keras.traits.aligned.reading import AlignedPeriocular
from sclera_keras.traits.aligned.v1 import AlignedV1

__all__ = ["AlignedPeriocular", "AlignedV1"]
