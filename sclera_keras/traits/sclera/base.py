"""What every form of the sclera trait shares: how its photographs are read."""

from sclera_keras.eye import Description
from sclera_keras.matching.matchers import MATCHERS, Matchers
from sclera_keras.pipeline.limits import near_limit
from sclera_keras.pipeline.presets import templates_match
from sclera_keras.traits.sampling import ReaderOptions, Sampler
from sclera_keras.traits.sclera.reading import sclera_sampler
from sclera_keras.traits.trait import Pose, Trait


class ScleraTrait(Trait[Description]):
    """Its samples are a pipeline's eyes.

    Args:
        is_any_way_up: See `Trait.any_way_up`.
    """

    name = "sclera"
    sample_type = Description
    read_by = "preset"

    def __init__(self, is_any_way_up: bool = False) -> None:
        self._is_any_way_up = is_any_way_up

    def sampler(self, options: ReaderOptions, fingerprint: str | None = None) -> Sampler[Description]:
        return sclera_sampler(options, fingerprint)

    def takes(self, stored: str, given: str, sample: Description | None = None) -> bool:
        return templates_match(stored, given) or (sample is not None and stored in sample.matches)

    def pose(self, sample: Description) -> Pose:
        return Pose(sample.side, sample.is_turned)

    def near_limit(self, sample: Description) -> str:
        return near_limit(sample.quality)

    @property
    def matchers(self) -> Matchers:
        return MATCHERS
