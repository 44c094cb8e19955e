"""Template version `aligned-bsif-1`, plain or under a key."""

from typing import TYPE_CHECKING

from sclera_keras.metrics.thresholds import Threshold
from sclera_keras.protection.bsif import Periocular
from sclera_keras.traits.aligned.reading import AlignedBsif, AlignedPeriocular
from sclera_keras.traits.periocular import PeriocularV1, ProtectedPeriocularV1
from sclera_keras.traits.periocular.v1 import open_bsif
from sclera_keras.traits.sampling import ReaderOptions, Sampler
from sclera_keras.traits.trait import Trait

if TYPE_CHECKING:
    from sclera_keras.protection.keys import Key

# A step above what gives 0.1 % false matches against three enrolled photographs among the London training subjects,
# since strangers who share noise are closer.
ALIGNED_THRESHOLD = Threshold(value=-1.45, per_decade=0.18)


class AlignedV1(PeriocularV1):
    """As the periocular trait, with one template for both eyes. The cut is always the same, so it has a threshold."""

    name = AlignedPeriocular.trait
    version = "aligned-bsif-1"
    sample_type = AlignedPeriocular
    read_by = "BSIF filters and finder"
    default_threshold = ALIGNED_THRESHOLD
    views_per_person = 1
    doubt_decades = 2.0

    def sampler(self, options: ReaderOptions, fingerprint: str | None = None) -> Sampler[Periocular]:
        bsif, source = open_bsif(options)
        aligned = AlignedBsif(bsif)
        return Sampler(aligned, aligned.fingerprint, source)

    def protected_by(self, key: "Key") -> Trait[Periocular]:
        return ProtectedAlignedV1(key)


class ProtectedAlignedV1(ProtectedPeriocularV1, AlignedV1):
    """The summary is the histograms' hash under `key`, and the score is the share of bits that agree."""
