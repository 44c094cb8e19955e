"""Template version `vessel-features-3`."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from sclera_keras.errors import DamagedFile
from sclera_keras.eye import Description
from sclera_keras.matching.code import VesselField, level_pattern
from sclera_keras.matching.features import POINT, Features
from sclera_keras.matching.shortlist import LANDMARKS, landmarks
from sclera_keras.protection.secret import SECRET_BYTES
from sclera_keras.traits.sclera import protected
from sclera_keras.traits.sclera.summaries import SUMMARY_BYTES, Summariser
from sclera_keras.traits.sclera.v2 import ScleraV2
from sclera_keras.traits.trait import Template, Trait

if TYPE_CHECKING:
    from sclera_keras.protection.keys import Key

FULLY_SCORED = 48  # of a shortlist
_LANDMARK_BYTES = LANDMARKS * POINT.itemsize
_SUMMARISER = Summariser(bytes(SECRET_BYTES))  # a plain gallery hides nothing


class ScleraV3(ScleraV2):
    """The summary is the coarse vessel code, which faiss searches. The detail is version 2's summary and detail."""

    version = "vessel-features-3"
    can_be_protected = True

    def encode(self, sample: Description) -> Template:
        return Template(_SUMMARISER.summary_of(VesselField(level_pattern(sample))), self._detail(sample))

    def probe_of(self, sample: Description) -> Template:
        pattern = level_pattern(sample.require_usable())
        return Template(bytes(SUMMARY_BYTES), self._detail(sample), clear=pattern.tobytes())

    def shortlist(self, probe: Template, summaries: np.ndarray) -> np.ndarray:
        return _SUMMARISER.shortlist(protected.pattern_in(probe), summaries, self._is_any_way_up)

    def sift(self, probe: Template, references: Sequence[Template], at_least: int) -> Sequence[int]:
        count = max(FULLY_SCORED, at_least)
        if len(references) <= count:
            return range(len(references))
        stored = b"".join(reference.detail[:_LANDMARK_BYTES] for reference in references)
        if len(stored) != len(references) * _LANDMARK_BYTES:
            raise DamagedFile("a stored template is damaged")
        return self._by_landmarks(probe, np.frombuffer(stored, np.uint8).reshape(len(references), -1))[:count].tolist()

    def protected_by(self, key: "Key") -> Trait[Description]:
        return protected.under(key)

    def needs_fitting(self, scheme: str) -> bool:
        return scheme != "keyed"

    def new_key(self, scheme: str, labelled: Iterable[tuple[str, Description]]) -> "Key":
        from sclera_keras.traits.sclera.keys import new_key

        return new_key(scheme, labelled)

    def _detail(self, sample: Description) -> bytes:
        features = self.features(sample)
        return landmarks(features) + features.to_bytes()

    def _features_in(self, template: Template) -> Features:
        return Features.from_bytes(template.detail[_LANDMARK_BYTES:])
