"""The figures of `evaluation.protection` for the sclera's vessel code, scored as a gallery does."""

from collections.abc import Sequence

import numpy as np

from sclera_keras.benchmarking.figures.inversion import find_features
from sclera_keras.benchmarking.figures.linkage import across_keys
from sclera_keras.benchmarking.figures.protection import INVERSION_FMR, SCHEMES, Result, accuracy_of, known_secret
from sclera_keras.benchmarking.protocols.periocular import Condition, Photographs, conditions
from sclera_keras.datasets import Record
from sclera_keras.eye import Description
from sclera_keras.io.parallel import Progress, silently
from sclera_keras.matching.code import VesselField, level_pattern
from sclera_keras.metrics.thresholds import fit_threshold
from sclera_keras.protection.distances import agreement
from sclera_keras.protection.keys import HASHERS, Key
from sclera_keras.traits import Template
from sclera_keras.traits.sclera.keys import aligned_codes, kernel_key, keyed_key
from sclera_keras.traits.sclera.protected import under

VESSELS = "vessels"  # the one condition's name
MAX_EVALUATED_EYES = 2000  # photographs, each of whose patterns is held in memory


class VesselTrial:
    """Labelled eyes, divided into those that enrol and those that probe.

    Args:
        eyes: Usable ones, each after its record.
        enroll: How many photographs of an eye enrol.
        seed: For the secrets and every random choice.

    Attributes:
        condition: Its features are vessel codes.
        patterns: The level ones, by their photograph's path.

    Raises:
        InputError: There are too few.
    """

    def __init__(self, eyes: Sequence[tuple[Record, Description]], enroll: int, seed: int = 0) -> None:
        self.patterns = {record.path: level_pattern(eye) for record, eye in eyes}
        codes = np.array([VesselField(pattern).code() for pattern in self.patterns.values()])
        self._everyone = Photographs([record for record, _ in eyes], codes)
        self.condition = next(iter(conditions(self._everyone, enroll).values()))
        self._seed = seed

    def measure_all(self, progress: Progress = silently) -> dict[tuple[str, str], Result]:
        """As `protection.measure_all`, telling `progress` of each scheme."""
        return {(VESSELS, each): self._measure(each) for each in progress(SCHEMES, len(SCHEMES), "Fitting and scoring")}

    def rebuilt(self, scheme: str) -> np.ndarray:
        """What a holder of the key makes of each enrolled template under a `scheme`: float (n, `CODE_LENGTH`)."""
        hasher = self._key(scheme, self.condition).hasher
        return find_features(hasher, hasher.transform(self.condition.enrolled.features))

    def _measure(self, scheme: str) -> Result:
        condition = self.condition
        matrix = self._scores(scheme, condition)
        newcomers = condition.for_newcomers(self._seed)
        new_people_eer = newcomers.labelled(self._scores(scheme, newcomers)).eer if newcomers else None
        figures = accuracy_of(condition.labelled(matrix), new_people_eer)
        if scheme not in HASHERS:
            return Result(condition, matrix, figures)

        enrolled = condition.enrolled
        key, renewed = (self._key(scheme, condition, which) for which in ("old", "new"))
        old, new = (self._stored_bits(each) for each in (key, renewed))
        rebuilt = self.rebuilt(scheme)
        bits = key.hasher.transform(enrolled.features)
        strangers = agreement(bits, bits)[np.not_equal.outer(enrolled.eyes, enrolled.eyes)]
        recovered = np.diag(agreement(key.hasher.transform(rebuilt), bits))
        named = condition.probes.eyes[self._plain_scores(rebuilt, condition.probes).argmax(1)]
        can_be_named = np.isin(enrolled.eyes, condition.probes.eyes)
        correlations = [np.corrcoef(*pair)[0, 1] for pair in zip(rebuilt, enrolled.features, strict=True)]
        figures = {
            **figures,
            **across_keys(old, new, self._everyone.eyes, np.random.default_rng(self._seed)),
            "key_holder_accepted": float(
                np.mean(recovered >= fit_threshold(strangers, INVERSION_FMR).within(top=1).value)
            ),
            "key_holder_names_the_eye": float(np.mean((named == enrolled.eyes)[can_be_named])),
            "key_holder_rebuilds": float(np.mean(correlations)),
        }
        return Result(condition, matrix, figures)

    def _scores(self, scheme: str, condition: Condition) -> np.ndarray:
        """(enrolled, probes)."""
        if scheme not in HASHERS:
            return self._plain_scores(condition.enrolled.features, condition.probes)
        key = self._key(scheme, condition)
        references = self._templates(key, condition.enrolled)
        return np.array([under(key).scores(probe, references) for probe in self._templates(key, condition.probes)]).T

    def _plain_scores(self, codes: np.ndarray, probes: Photographs) -> np.ndarray:
        return np.array([VesselField(self.patterns[record.path]).scores(codes) for record in probes.records]).T

    def _templates(self, key: Key, photographs: Photographs) -> list[Template]:
        trait = under(key)
        return [trait.of_pattern(self.patterns[record.path]) for record in photographs.records]

    def _stored_bits(self, key: Key) -> np.ndarray:
        templates = self._templates(key, self._everyone)
        return np.array([np.frombuffer(template.summary + template.detail, np.uint8) for template in templates])

    def _key(self, scheme: str, condition: Condition, which: str = "old") -> Key:
        secret = known_secret(self._seed, which)
        fitting = condition.fitting
        if scheme == "keyed":
            return keyed_key(secret)
        patterns = [self.patterns[record.path] for record in fitting.records]
        return kernel_key(aligned_codes(patterns, fitting.eyes), fitting.eyes, secret)
