"""The protocol of Raja et al., with what it leaves out: new people, a change of key, and a holder of the key.

docs/protection.md explains each figure.
"""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, TypedDict

import numpy as np

from sclera_keras.benchmarking.figures.inversion import closest_photographs, find_features
from sclera_keras.benchmarking.figures.linkage import across_keys
from sclera_keras.benchmarking.protocols.periocular import Condition, Photographs, conditions
from sclera_keras.io.parallel import Progress, silently
from sclera_keras.metrics import Scores
from sclera_keras.metrics.thresholds import fit_threshold
from sclera_keras.protection.distances import agreement
from sclera_keras.protection.hasher import Hasher
from sclera_keras.protection.keys import HASHERS

SCHEMES = ("unprotected", *HASHERS)
MAX_EVALUATED_PHOTOGRAPHS = 10_000  # every pair's score is held in memory

GMR_FMR = 1e-4  # Raja et al. give the genuine match rate at 0.01 % false matches
INVERTED_TEMPLATES = 20  # how many the holder of the key tries
INVERSION_FMR = 0.001  # of the threshold that recovered features must pass


# In this form, since one key is no Python name.
_Accuracy = TypedDict(
    "_Accuracy",
    {"genuine": int, "impostor": int, "eer": float, "gmr_at_0.01%": float | None, "new_people_eer": float | None},
)


class ProtectionFigures(_Accuracy, total=False):
    """How well one scheme recognises and protects, as `evaluate protection --json` prints it. Rates are in 0-1.

    Unprotected features have only the first five.

    Attributes:
        genuine: The number of genuine pairs.
        impostor: The number of impostor pairs.
        eer: The equal error rate, on eyes that the hash was fitted to.
        gmr_at_0.01%: The genuine match rate at 0.01 % false matches. None with too few impostor pairs.
        new_people_eer: The EER on subjects that the hash was not fitted to. None with too few subjects.
        old_against_new_eer: As in `Linkage`.
        d_sys: As in `Linkage`.
        d_sys_floor: As in `Linkage`.
        structure_correlation: As in `Linkage`.
        key_holder_accepted: The share of the templates tried for which a holder of the key finds features that
            match, at 0.1 % false matches.
        key_holder_names_the_eye: The share for which the probe closest to those features shows the template's eye.
        key_holder_rebuilds: For the sclera: the mean correlation of those features with the true vessel code.
    """

    old_against_new_eer: float
    d_sys: float
    d_sys_floor: float
    structure_correlation: float
    key_holder_accepted: float
    key_holder_names_the_eye: float
    key_holder_rebuilds: float


class _Inversion(NamedTuple):
    accepted: float
    names_the_eye: float


@dataclass(frozen=True, eq=False)
class Result:
    """One scheme under one condition.

    Attributes:
        condition: The photographs that were scored.
        scores: float64 (enrolled, probes), from `condition.scores`.
        figures: What they come to.
    """

    condition: Condition
    scores: np.ndarray
    figures: ProtectionFigures

    def pairs(self) -> Iterator[tuple[Path, Path, float]]:
        """List the scores.

        Yields:
            Each reference's path, each probe's, and their score.
        """
        for reference, row in zip(self.condition.enrolled.records, self.scores.tolist(), strict=True):
            for probe, score in zip(self.condition.probes.records, row, strict=True):
                yield reference.path, probe.path, score


def known_secret(seed: int, which: str) -> bytes:
    """A secret for measurement alone, from a `seed` and a word for `which` of its secrets this is."""
    return hashlib.sha256(f"evaluation {seed} {which}".encode()).digest()


def accuracy_of(scores: Scores, new_people_eer: float | None) -> ProtectionFigures:
    """The figures that every scheme has, from its `scores` and its `new_people_eer`."""
    return {
        "genuine": len(scores.genuine),
        "impostor": len(scores.impostor),
        "eer": scores.eer,
        "gmr_at_0.01%": scores.verification_rate(GMR_FMR),
        "new_people_eer": new_people_eer,
    }


def fitted(scheme: str, fitting: Photographs, seed: int, which: str = "old") -> Hasher | None:
    """Fit a hash for measurement alone: anyone can work out its secret.

    Args:
        scheme: One of `SCHEMES`.
        fitting: The photographs to fit it to.
        seed: Gives the secret.
        which: Tells apart the secrets of one seed, such as "old" and "new".

    Returns:
        The hash, or None for "unprotected".

    Raises:
        InputError: `fitting.can_be_fitted()` is false.
    """
    if scheme not in HASHERS:
        return None
    return HASHERS[scheme]().set_params(secret=known_secret(seed, which)).fit(fitting.features, fitting.eyes)


def measure(condition: Condition, scheme: str, seed: int = 0) -> Result:
    """Measure one scheme under one condition.

    Args:
        condition: From `conditions`.
        scheme: One of `SCHEMES`.
        seed: For the secrets and every random choice.

    Returns:
        The scores and their figures.

    Raises:
        InputError: The condition has too few photographs to fit or to score.
    """
    hasher = fitted(scheme, condition.fitting, seed)
    matrix = condition.scores(hasher)
    scores = condition.labelled(matrix)
    figures = accuracy_of(scores, _new_people_eer(condition, scheme, seed))
    renewed_hasher = fitted(scheme, condition.fitting, seed, "new")
    if hasher is None or renewed_hasher is None:
        return Result(condition, matrix, figures)

    rng = np.random.default_rng(seed)
    templates = hasher.transform(condition.enrolled.features)
    renewed_templates = renewed_hasher.transform(condition.enrolled.features)
    linkage = across_keys(templates, renewed_templates, condition.enrolled.eyes, rng)
    inversion = _invert(condition, hasher, templates, scores, rng)
    figures = {
        **figures,
        **linkage,
        "key_holder_accepted": inversion.accepted,
        "key_holder_names_the_eye": inversion.names_the_eye,
    }
    return Result(condition, matrix, figures)


def measure_all(
    photographs: Photographs, enroll: int = 4, seed: int = 0, progress: Progress = silently
) -> dict[tuple[str, str], Result]:
    """Measure every scheme under every condition that the photographs allow.

    Args:
        photographs: In one spectrum or both.
        enroll: How many photographs of an eye enrol, in each spectrum.
        seed: For the secrets and every random choice.
        progress: Told of each measurement.

    Returns:
        The results, by the names of their condition and scheme.

    Raises:
        InputError: There are too few photographs for any condition.
    """
    by_name = conditions(photographs, enroll)
    jobs = [(name, scheme) for name in by_name for scheme in SCHEMES]
    results = {}
    for name, scheme in progress(jobs, len(jobs), "Fitting and scoring"):
        results[name, scheme] = measure(by_name[name], scheme, seed)
    return results


def _new_people_eer(condition: Condition, scheme: str, seed: int) -> float | None:
    newcomers = condition.for_newcomers(seed)
    if newcomers is None:
        return None
    hasher = fitted(scheme, newcomers.fitting, seed)
    return newcomers.labelled(newcomers.scores(hasher)).eer


def _invert(
    condition: Condition, hasher: Hasher, templates: np.ndarray, scores: Scores, rng: np.random.Generator
) -> _Inversion:
    """Try some of the enrolled `templates`. Only an eye that has probes can be named, so only those are tried."""
    with_probes = np.flatnonzero(np.isin(condition.enrolled.eyes, condition.probes.eyes))
    tried = rng.permutation(with_probes)[:INVERTED_TEMPLATES]
    recovered = find_features(hasher, templates[tried])

    recovered_scores = np.diag(agreement(hasher.transform(recovered), templates[tried]))
    threshold = fit_threshold(scores.impostor, INVERSION_FMR).value
    named_eyes = condition.probes.eyes[closest_photographs(recovered, condition.probes.features)]
    return _Inversion(
        accepted=float(np.mean(recovered_scores >= threshold)),
        names_the_eye=float(np.mean(named_eyes == condition.enrolled.eyes[tried])),
    )
