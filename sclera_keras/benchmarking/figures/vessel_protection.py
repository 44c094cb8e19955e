"""The figures of `evaluate protection` for the sclera's vessel code, scored as a gallery scores it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sclera_keras.benchmarking.figures.inversion import find_features
from sclera_keras.benchmarking.figures.linkage import across_keys
from sclera_keras.benchmarking.figures.protection import INVERSION_FMR, Trial
from sclera_keras.benchmarking.protocols.periocular import Condition, known_secret
from sclera_keras.datasets import Record
from sclera_keras.eye import Description
from sclera_keras.matching.code import VesselField, level_pattern
from sclera_keras.metrics import Scores
from sclera_keras.metrics.thresholds import fit_threshold
from sclera_keras.protection.distances import agreement
from sclera_keras.protection.keys import HASHERS, Key
from sclera_keras.traits import Template
from sclera_keras.traits.sclera.keys import aligned_codes, kernel_key, keyed_key
from sclera_keras.traits.sclera.protected import under

VESSELS = "vessels"  # the one condition's name
MAX_EVALUATED_EYES = 2000  # photographs, each of whose patterns is held in memory


class VesselTrial(Trial):
    """The features are the vessel codes of `eyes`, in which None is a refusal. `patterns` has each usable one's."""

    def __init__(self, records: Sequence[Record], eyes: Sequence[Description | None], enroll: int, seed: int) -> None:
        self.patterns = {index: level_pattern(eye) for index, eye in enumerate(eyes) if eye is not None}
        codes = {index: VesselField(pattern).code() for index, pattern in self.patterns.items()}
        super().__init__(records, [codes.get(index) for index in range(len(eyes))], enroll, seed)
        self.conditions = [replace(self.conditions[0], name=VESSELS)]

    def rebuilt(self, scheme: str) -> np.ndarray:
        """The code that a holder of the key makes of each usable enrolled template: float (n, `CODE_LENGTH`)."""
        (condition,) = self.conditions
        hasher = self._key(condition, scheme).hasher
        return find_features(hasher, hasher.transform(self.features[condition.usable.enrolled]))

    def _scores(self, condition: Condition, scheme: str) -> np.ndarray:
        def compare(probes: np.ndarray, enrolled: np.ndarray) -> np.ndarray:
            if scheme not in HASHERS:
                return self._plain_scores(probes, self.features[enrolled])
            key = self._key(condition, scheme)
            references = self._templates(key, enrolled.tolist())
            return np.array([under(key).scores(probe, references) for probe in self._templates(key, probes.tolist())])

        return condition.scores(compare, np.arange(len(self.features)))

    def _privacy(self, condition: Condition, scheme: str, scores: Scores) -> dict[str, float]:
        condition = condition.usable
        key, renewed = (self._key(condition, scheme, which) for which in ("old", "new"))
        every_eye, rng = condition.eyes[list(self.patterns)], np.random.default_rng(self.seed)
        linkage = across_keys(self._stored_bits(key), self._stored_bits(renewed), every_eye, rng)

        codes = self.features[condition.enrolled]
        enrolled_eyes, probe_eyes = condition.eyes[condition.enrolled], condition.eyes[condition.probes]
        rebuilt = self.rebuilt(scheme)
        bits = key.hasher.transform(codes)
        strangers = agreement(bits, bits)[np.not_equal.outer(enrolled_eyes, enrolled_eyes)]
        threshold = fit_threshold(strangers, INVERSION_FMR).within(top=1).value
        named = probe_eyes[self._plain_scores(condition.probes, rebuilt).argmax(axis=0)]
        correlations = [np.corrcoef(own, code)[0, 1] for own, code in zip(rebuilt, codes, strict=True) if code.std()]
        return linkage | {
            "key_holder_accepted": float(np.mean(np.diag(agreement(key.hasher.transform(rebuilt), bits)) >= threshold)),
            "key_holder_names_the_eye": float(np.mean((named == enrolled_eyes)[np.isin(enrolled_eyes, probe_eyes)])),
            "key_holder_rebuilds": float(np.mean(correlations)),
        }

    def _plain_scores(self, probes: np.ndarray, codes: np.ndarray) -> np.ndarray:
        return np.array([VesselField(self.patterns[probe]).scores(codes) for probe in probes.tolist()])

    def _templates(self, key: Key, indices: Sequence[int]) -> list[Template]:
        trait = under(key)
        return [trait.of_pattern(self.patterns[index]) for index in indices]

    def _stored_bits(self, key: Key) -> np.ndarray:
        templates = self._templates(key, list(self.patterns))
        return np.array([np.frombuffer(template.summary + template.detail, np.uint8) for template in templates])

    def _key(self, condition: Condition, scheme: str, which: str = "old") -> Key:
        secret = known_secret(self.seed, which)
        if scheme == "keyed":
            return keyed_key(secret)
        fitting = condition.usable.fitting
        eyes = condition.eyes[fitting]
        return kernel_key(aligned_codes([self.patterns[index] for index in fitting.tolist()], eyes), eyes, secret)
