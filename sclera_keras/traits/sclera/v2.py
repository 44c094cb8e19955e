"""Template version `vessel-features-2`."""

from sclera_keras.eye import Description
from sclera_keras.matching.features import Features
from sclera_keras.matching.matchers import GEOMETRIC
from sclera_keras.traits.sclera.v1 import ScleraV1


class ScleraV2(ScleraV1):
    """Version 1 with the eye's `Placement` in the photograph, by which `matching.frame` tells a mark that two share."""

    version = "vessel-features-2"

    def features(self, sample: Description) -> Features:
        return GEOMETRIC.template(sample)
