"""The protected forms of `vessel-features-3` and `-4`, which are alike: the vessel code under a key, and nothing else.

A probe is in the clear, so it is tried in many poses against the stored bits.
"""

from abc import abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

import numpy as np

from sclera_keras.errors import DamagedFile, InputError
from sclera_keras.eye import WINDOW, Description
from sclera_keras.matching.code import VesselField, level_pattern, other_ways_up
from sclera_keras.metrics.thresholds import Threshold
from sclera_keras.protection.distances import nearest_to_any
from sclera_keras.traits.sclera.reading import ScleraTrait
from sclera_keras.traits.sclera.summaries import Summariser
from sclera_keras.traits.trait import SHORTLIST, Probe, Scale, Template

if TYPE_CHECKING:
    from sclera_keras.protection.keys import Key

# For 1 false match in 10,000 attempts against three enrolled photographs, extrapolated from real strangers.
CODE_THRESHOLD = Threshold(value=9.0, per_decade=0.95)
_STRANGERS_EYE = 5.0  # a score of the code that one stranger in ten reaches


def pattern_in(probe: Template) -> np.ndarray:
    """The level pattern that a `probe` has in the clear."""
    return np.frombuffer(probe.clear, np.uint8).reshape(WINDOW)


class ProtectedSclera(ScleraTrait):
    """What both schemes share."""

    version = "vessel-features-3"
    compares_stored = False

    def __init__(self, key: "Key", is_any_way_up: bool = False) -> None:
        self._is_any_way_up = is_any_way_up
        self._key = key
        self.default_threshold = key.threshold

    def encode(self, sample: Description) -> Template:
        return self.of_pattern(level_pattern(sample))

    def of_pattern(self, pattern: np.ndarray) -> Template:
        """The template of a level `pattern`."""
        return self._hash(VesselField(pattern))._replace(clear=pattern.tobytes())

    @property
    def any_way_up(self) -> Self:
        return type(self)(self._key, is_any_way_up=True)

    @abstractmethod
    def _hash(self, field: VesselField) -> Template:
        """What is stored."""

    def _fields(self, probe: Template) -> list[VesselField]:
        pattern = pattern_in(probe)
        return [VesselField(each) for each in [pattern, *(other_ways_up(pattern) if self._is_any_way_up else [])]]


class KeyedSclera(ProtectedSclera):
    """The summary is the coarse code's bits, and the detail the code's. The score is `VesselField.scores`, against what
    the key makes of the detail."""

    scale = Scale(of_both_eyes=lambda better, worse: better + max(0.0, worse - _STRANGERS_EYE) / 2)

    def __init__(self, key: "Key", is_any_way_up: bool = False) -> None:
        from sclera_keras.protection.keyed import RotationHasher

        super().__init__(key, is_any_way_up)
        assert isinstance(key.hasher, RotationHasher)
        self.default_threshold = CODE_THRESHOLD  # a key file has only the constant of the release that wrote it
        self.summariser = Summariser(key.hasher.secret_)
        self._rotation = key.hasher.rotation

    def scores(self, probe: Template, references: Sequence[Template]) -> np.ndarray:
        codes = self.codes_in(references)
        return np.max([field.scores(codes) for field in self._fields(probe)], axis=0)

    def codes_in(self, templates: Sequence[Template]) -> np.ndarray:
        """What the key makes of stored `templates`: float32 (n, `CODE_LENGTH`), each near a multiple of its code."""
        if {len(template.detail) for template in templates} != {self._key.hasher.bits // 8}:
            raise DamagedFile("a stored template is damaged")
        return self._rotation.estimate(_rows([template.detail for template in templates]))

    def shortlist(self, probe: Probe, summaries: np.ndarray) -> np.ndarray:
        return self.summariser.shortlist(pattern_in(probe.template), summaries, self._is_any_way_up)[:SHORTLIST]

    def _hash(self, field: VesselField) -> Template:
        return Template(self.summariser.summary_of(field), self._rotation.hash(field.code()[None]).tobytes())


class KernelSclera(ProtectedSclera):
    """The summary is the code's kernel hash, which knows only the eyes that the key was fitted to.

    The score is the share of bits that agree, where a bit that the probe is unsure of counts as half. With signs alone,
    one of a stranger's many poses would often fall on the enrolled bits.
    """

    scale = Scale(top=1.0)

    def __init__(self, key: "Key", is_any_way_up: bool = False) -> None:
        from sclera_keras.protection.ksh import KernelHasher

        super().__init__(key, is_any_way_up)
        assert isinstance(key.hasher, KernelHasher)
        self._hasher = key.hasher

    def scores(self, probe: Template, references: Sequence[Template]) -> np.ndarray:
        poses = np.concatenate([field.whole_poses() for field in self._fields(probe)])
        sure = np.abs(self._hasher.project(self._hasher.anchors_)).mean(0)
        beliefs = np.clip(self._hasher.project(poses) / sure, -1, 1)
        signs = 2.0 * np.unpackbits(_rows([reference.summary for reference in references]), axis=1) - 1
        return 0.5 + (beliefs @ signs.T).max(0) / (2 * signs.shape[1])

    def shortlist(self, probe: Probe, summaries: np.ndarray) -> np.ndarray:
        queries = _rows([self._hash(field).summary for field in self._fields(probe.template)])
        return nearest_to_any(queries, summaries, SHORTLIST)

    def _hash(self, field: VesselField) -> Template:
        """In the pose that is most like an anchor."""
        poses = field.whole_poses()
        return Template(self._hasher.transform(poses[[(poses @ self._hasher.anchors_.T).max(1).argmax()]]).tobytes())


def under(key: "Key") -> ProtectedSclera:
    """The form that goes with a `key`'s scheme."""
    return KeyedSclera(key) if key.scheme == "keyed" else KernelSclera(key)


def check_scheme_takes_new_people(scheme: str) -> None:
    """Raise `InputError` for `ksh`, under which anyone whom the key was not fitted to is never recognised."""
    if scheme != "keyed":
        raise InputError(
            f"on the sclera, {scheme} recognises only the people that its key was fitted to, so it takes no new "
            "gallery and no new ID: use --protect keyed or sealed, with `gallery rekey` for a gallery that exists"
        )


def _rows(blobs: Sequence[bytes]) -> np.ndarray:
    return np.frombuffer(b"".join(blobs), np.uint8).reshape(len(blobs), -1)
