"""Counts the strangers that the periocular trait accepts when both pictures share a fault, or show no eye.

Keys are fitted, and χ² is calibrated to 0.1 % false matches, on London's training subjects. The neutral photographs of
other subjects enrol, and their smiling ones probe. Enrolment is not checked, as in a gallery of the first release.
"""

import argparse
from collections.abc import Iterator, Sequence
from typing import NamedTuple
from unittest.mock import patch

import numpy as np

from experiments import real_data
from experiments.benchmarks import periocular_cases
from sclera_keras.errors import UnusablePhotograph
from sclera_keras.io import images
from sclera_keras.metrics.thresholds import fit_threshold
from sclera_keras.protection.bsif import SIDE, Bsif, Periocular
from sclera_keras.protection.distances import agreement, chi2
from sclera_keras.protection.keys import Key

SCHEMES = ("chi2", "ksh", "keyed")
_CALIBRATED_FMR = 0.001
_PARTS_PER_SCENE = 12
_CHEEK = np.s_[700:850, 470:670]  # of a London face
_Templates = dict[str, np.ndarray]  # by scheme


class Row(NamedTuple):
    """The figures of one case. Each dictionary holds a count for each of `SCHEMES`.

    Attributes:
        case: What was done to the pictures.
        held_out: Whether nothing of its kind was used to train the quality network or to set its limits.
        probes: How many pictures probed.
        usable: How many of them were not refused.
        pairs: Of a probe and another person's enrolment.
        strangers: The pairs that match, when both pictures have the fault.
        strangers_unchecked: The same, with nothing refused or trimmed.
        strangers_of_worst: The pairs that match, when the enrolled picture has the fault at its worst level.
        owners: The probes that match their own eye's sound picture. A refusal is a miss.
        owners_unchecked: The same, with nothing refused or trimmed.
    """

    case: str
    held_out: bool
    probes: int
    usable: int
    pairs: int
    strangers: dict[str, int]
    strangers_unchecked: dict[str, int]
    strangers_of_worst: dict[str, int]
    owners: dict[str, int]
    owners_unchecked: dict[str, int]


class _Readings(NamedTuple):
    """Some pictures' templates, as they are read and with no border trimmed."""

    checked: _Templates
    unchecked: _Templates
    is_usable: np.ndarray


class _Matcher:
    """Decides as a gallery of each scheme does, for all pairs at once."""

    def __init__(self, seed: int) -> None:
        self._bsif = Bsif()
        eyes, neutral, smiling = _london("train")
        samples = [self._bsif(picture) for picture in neutral + smiling]
        labelled = [(eye, sample) for eye, sample in zip(eyes * 2, samples, strict=True) if is_usable(sample)]
        rng = np.random.default_rng(seed)
        with patch("sclera_keras.protection.hasher.new_secret", lambda: rng.bytes(32)):
            self._keys = {scheme: Key.fit(scheme, labelled) for scheme in SCHEMES[1:]}
        features = np.stack([sample.features for sample in samples])
        scores = -chi2(*np.split(features, 2))
        self._chi2_threshold = fit_threshold(scores[~np.eye(len(eyes), dtype=bool)], _CALIBRATED_FMR).value

    def read(self, pictures: Sequence[np.ndarray]) -> _Readings:
        samples = [self._bsif(picture) for picture in pictures]
        usable = np.array([is_usable(sample) for sample in samples])
        features = np.stack([sample.features for sample in samples])
        untrimmed = features.copy()
        for row in np.flatnonzero(usable):  # a refused picture is never trimmed
            untrimmed[row] = self._bsif.histograms(images.grey_square(pictures[row], SIDE))
        checked = self._templates(features)
        return _Readings(checked, checked if np.array_equal(features, untrimmed) else self._templates(untrimmed), usable)

    def matches(self, enrolled: _Templates, probes: _Templates, scheme: str) -> np.ndarray:
        """bool (enrolled, probes)."""
        if scheme == "chi2":
            return -chi2(enrolled[scheme], probes[scheme]) >= self._chi2_threshold
        return agreement(enrolled[scheme], probes[scheme]) >= self._keys[scheme].threshold.value

    def _templates(self, features: np.ndarray) -> _Templates:
        return {"chi2": features} | {scheme: key.hasher.transform(features) for scheme, key in self._keys.items()}


def is_usable(sample: Periocular) -> bool:
    """Whether a gallery would take the sample."""
    try:
        sample.require_usable()
    except UnusablePhotograph:
        return False
    return True


def measure(part: str = "test", seed: int = 0) -> list[Row]:
    """Measure every case on real London crops.

    Args:
        part: The London subjects who enrol and probe: `test`, or `validation` when setting a limit.
        seed: For the keys and the noise.

    Returns:
        A row for each level of each fault, the first being of unchanged pictures; then those of no eye.

    Raises:
        SystemExit: `SCLERA_KERAS_DATA` is not set.
    """
    matcher = _Matcher(seed)
    rng = np.random.default_rng(seed)
    eyes, neutral, smiling = _london(part)
    subjects = np.array([eye[:3] for eye in eyes])
    is_stranger = subjects[:, None] != subjects
    sound = matcher.read(neutral)
    rows = []
    for case in periocular_cases.cases():
        enrolments = [matcher.read([case.change(picture, level, rng) for picture in neutral]) for level in case.levels]
        for level, enrolled in zip(case.levels, enrolments, strict=True):
            probes = matcher.read([case.change(picture, level, rng) for picture in smiling])
            name = case.name.format(level)
            rows.append(_row(name, case.held_out, matcher, probes, enrolled, enrolments[-1], sound, is_stranger))
    for name, held_out, pictures in _pictures_of_no_eye(sorted(set(subjects)), rng):
        readings = matcher.read([images.pixels_of(picture) for picture in pictures])
        is_another = ~np.eye(len(pictures), dtype=bool)
        rows.append(_row(name, held_out, matcher, readings, readings, readings, None, is_another))
    return rows


def _row(
    name: str,
    held_out: bool,
    matcher: _Matcher,
    probes: _Readings,
    enrolled: _Readings,
    worst: _Readings,
    sound: _Readings | None,
    is_stranger: np.ndarray,
) -> Row:
    def accepted(references: _Readings | None, pairs: np.ndarray, checked: bool = True) -> dict[str, int]:
        counts = dict.fromkeys(SCHEMES, 0)
        if references is None or (checked and not probes.is_usable.any()):
            return counts
        for scheme in SCHEMES:
            is_match = matcher.matches(references.unchecked, probes.checked if checked else probes.unchecked, scheme)
            if checked and references.checked is not references.unchecked:  # enrolled before the check, or after
                is_match |= matcher.matches(references.checked, probes.checked, scheme)
            counts[scheme] = int(np.sum(is_match & pairs & (probes.is_usable | (not checked))))
        return counts

    is_owner = np.eye(len(is_stranger), dtype=bool)
    return Row(
        case=name,
        held_out=held_out,
        probes=len(is_stranger),
        usable=int(probes.is_usable.sum()),
        pairs=int(is_stranger.sum()),
        strangers=accepted(enrolled, is_stranger),
        strangers_unchecked=accepted(enrolled, is_stranger, checked=False),
        strangers_of_worst=accepted(worst, is_stranger),
        owners=accepted(sound, is_owner),
        owners_unchecked=accepted(sound, is_owner, checked=False),
    )


def _london(part: str) -> tuple[list[str], list[np.ndarray], list[np.ndarray]]:
    """The eyes that have both photographs, their neutral crops, and their smiling ones."""
    smiling = sorted(real_data.root().glob("london/*/*_s_2.png"))
    smiling = [path for path in smiling if int(path.parent.name) in real_data.LONDON_SUBJECTS[part]]
    return (
        [path.name[:4] for path in smiling],
        [images.read_image(path.with_stem(path.stem[:-1] + "1")) for path in smiling],
        [images.read_image(path) for path in smiling],
    )


def _pictures_of_no_eye(subjects: list[str], rng: np.random.Generator) -> Iterator[tuple[str, bool, list[np.ndarray]]]:
    faces = [images.read_image(real_data.root() / "faces" / "london" / f"{subject}_03.jpg") for subject in subjects]
    yield "no eye: cheeks", False, [face[_CHEEK] for face in faces]
    yield "no eye: whole faces", False, faces
    yield "no eye: gradients and noise", False, list(periocular_cases.patterns(20, rng))
    scenes = periocular_cases.held_out_scenes()
    parts = [part for scene in scenes for part in periocular_cases.parts_of(scene, _PARTS_PER_SCENE, rng)]
    yield "no eye: scenes and textures", True, parts


def markdown(rows: Sequence[Row]) -> str:
    """x"""
    table = []
    for row in rows:
        counts = (row.strangers, row.strangers_unchecked, row.strangers_of_worst, row.owners, row.owners_unchecked)
        cells = ["/".join(str(count[scheme]) for scheme in SCHEMES) for count in counts]
        table.append([row.case + " *" * row.held_out, f"{row.usable} of {row.probes}", str(row.pairs), *cells])
    return "\n".join(" | ".join(r) for r in table)


def main(arguments: list[str] | None = None) -> None:
    """Print the figures.

    Args:
        arguments: The command line. By default, the program's own.
    """
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", choices=("validation", "test"), default="test")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args(arguments)

    print(markdown(measure(options.part, options.seed)))


if __name__ == "__main__":
    main()
