"""Counts the strangers that the periocular trait accepts when both pictures share a fault, or show no eye.

Keys are fitted, and χ² is calibrated to the same rate, on London's training subjects. The neutral photographs of
other subjects enrol, and their smiling ones probe. Both are checked, as a gallery checks them.
"""

import argparse
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, TypedDict
from unittest.mock import patch

import numpy as np

from experiments import real_data
from experiments.benchmarks import periocular_cases
from experiments.papers.london_jitter import jittered
from sclera_keras.datasets.synthetic.spectra import write_periocular_eye
from sclera_keras.errors import UnusablePhotograph
from sclera_keras.io import images
from sclera_keras.metrics.thresholds import DEFAULT_PAIR_FAR, fit_threshold
from sclera_keras.protection.bsif import Bsif, Periocular
from sclera_keras.protection.distances import agreement, chi2
from sclera_keras.protection.keys import Key

SCHEMES = ("chi2", "ksh", "keyed")
_PARTS_PER_SCENE = 12
_CHEEK = np.s_[700:850, 470:670]  # of a London face
_RENDERED_EYES = 30
_RENDER_SEEDS = {"validation": 1108, "test": 1109}

Counts = dict[str, int]  # for each of SCHEMES


class Row(TypedDict):
    """The figures of one case, at one level.

    Attributes:
        case: What was done to the pictures.
        held_out: Whether nothing of its kind was used to train the quality network or to set its limits.
        probes: How many pictures probed.
        usable: How many of them were not refused.
        pairs: Of a probe and another person's enrolment.
        strangers: The pairs that match, when both pictures have the fault.
        strangers_unchecked: The same, with nothing refused.
        strangers_of_worst: As `strangers`, when the fault at its worst level was enrolled unchecked, as by 0.1.
        owners: The probes that match their own eye's sound picture. A refusal is a miss.
        owners_unchecked: The same, with nothing refused.
    """

    case: str
    held_out: bool
    probes: int
    usable: int
    pairs: int
    strangers: Counts
    strangers_unchecked: Counts
    strangers_of_worst: Counts
    owners: Counts
    owners_unchecked: Counts


class Acquisition(TypedDict):
    """How many of some sound `pictures` are usable, with the count of each reason for `refusals`."""

    pictures: str
    count: int
    usable: int
    refusals: dict[str, int]


class Figures(TypedDict):
    """What `measure` finds, ready for JSON.

    Attributes:
        part: The London subjects who enrolled and probed.
        cases: Unchanged pictures, then each level of each fault, then pictures of no eye.
        sound: Pictures that should not be refused.
    """

    part: str
    cases: list[Row]
    sound: list[Acquisition]


class _Readings(NamedTuple):
    templates: dict[str, np.ndarray]  # by scheme
    is_usable: np.ndarray


class _Matcher:
    """Decides as a gallery of each scheme does, for all pairs at once."""

    def __init__(self, seed: int) -> None:
        self._bsif = Bsif()
        eyes, neutral, smiling = _london("train")
        samples = [replace(self._bsif(picture), quality=None) for picture in neutral + smiling]
        labelled = list(zip(eyes * 2, samples, strict=True))
        rng = np.random.default_rng(seed)
        with patch("sclera_keras.protection.hasher.new_secret", lambda: rng.bytes(32)):
            self._keys = {scheme: Key.fit(scheme, labelled) for scheme in SCHEMES[1:]}
        scores = -chi2(*np.split(np.stack([sample.features for sample in samples]), 2))
        self._chi2_threshold = fit_threshold(scores[~np.eye(len(eyes), dtype=bool)], DEFAULT_PAIR_FAR).value

    def read(self, pictures: Iterable[np.ndarray]) -> _Readings:
        samples = [self._bsif(picture) for picture in pictures]
        features = np.stack([sample.features for sample in samples])
        hashes = {scheme: key.hasher.transform(features) for scheme, key in self._keys.items()}
        return _Readings({"chi2": features, **hashes}, np.array([not _refusal(sample) for sample in samples]))

    def matches(self, enrolled: _Readings, probes: _Readings) -> np.ndarray:
        """bool (schemes, enrolled, probes), with nothing refused."""
        matches = [-chi2(enrolled.templates["chi2"], probes.templates["chi2"]) >= self._chi2_threshold]
        for scheme, key in self._keys.items():
            matches.append(agreement(enrolled.templates[scheme], probes.templates[scheme]) >= key.threshold.value)
        return np.stack(matches)


def measure(part: str = "test", seed: int = 0, close_ups: Sequence[Path] = ()) -> Figures:
    """Measure every case on real London crops, and count the sound pictures and `close_ups` that are refused.

    The `part` is `test`, or `validation` when setting a limit, which leaves out the held-out kinds of fault.
    """
    matcher = _Matcher(seed)
    rng = np.random.default_rng(seed)
    eyes, neutral, smiling = _london(part)
    subjects = np.array([eye[:3] for eye in eyes])
    is_stranger = subjects[:, None] != subjects
    sound = matcher.read(neutral)
    rows = []
    for case in periocular_cases.cases():
        if case.held_out and part != "test":
            continue
        enrolments = [matcher.read(case.change(picture, level, rng) for picture in neutral) for level in case.levels]
        for level, enrolled in zip(case.levels, enrolments, strict=True):
            probes = matcher.read(case.change(picture, level, rng) for picture in smiling)
            alike, worst, own = (
                matcher.matches(references, probes) for references in (enrolled, enrolments[-1], sound)
            )
            usable = enrolled.is_usable, probes.is_usable
            rows.append(_row(case.name.format(level), case.held_out, usable, is_stranger, alike, worst, own))

    for name, held_out, pictures in _pictures_of_no_eye(sorted(set(subjects)), rng):
        if held_out and part != "test":
            continue
        readings = matcher.read(pictures)
        is_another = ~np.eye(len(pictures), dtype=bool)
        alike = matcher.matches(readings, readings)
        rows.append(_row(name, held_out, (readings.is_usable,) * 2, is_another, alike, alike, np.zeros_like(alike)))

    acquisitions = [
        _acquisition("Real: London crops", neutral + smiling),
        _acquisition("Real: London crops, jittered", [jittered(picture, rng) for picture in 3 * (neutral + smiling)]),
        *_rendered_acquisitions(_RENDER_SEEDS[part]),
    ]
    if close_ups:
        acquisitions.append(_acquisition("Real: close-ups", close_ups))
    return Figures(part=part, cases=rows, sound=acquisitions)


def markdown(figures: Figures, every_case: bool = True) -> str:
    """Tables of the totals and of sound pictures. With `every_case`, each level of each fault has a row too."""
    unchanged, *others = figures["cases"]
    faults = [row for row in others if not row["case"].startswith("no eye")]
    groups = {
        "Unchanged": [unchanged],
        "Faults of the kinds trained or tuned on": [row for row in faults if not row["held_out"]],
        "Faults held out of training and tuning": [row for row in faults if row["held_out"]],
        "No eye": [row for row in others if row not in faults],
    }
    heading = ["Both pictures", "Usable", "Pairs", "Strangers", "Unchecked", "Worst enrolled", "Owners", "Unchecked"]
    sound = [
        [
            row["pictures"],
            f"{row['usable']} of {row['count']}",
            ", ".join(f"{n} {r}" for r, n in row["refusals"].items()),
        ]
        for row in figures["sound"]
    ]
    sections = [
        f"Real London crops of the {figures['part']} subjects. Matches are counted under χ² / `ksh` / `keyed`.",
        _table(heading, [_cells(name, rows) for name, rows in groups.items() if rows]),
        _table(["Sound pictures", "Usable", "Refusals"], sound),
    ]
    if every_case:
        cases = [_cells(row["case"] + " (held out)" * row["held_out"], [row]) for row in figures["cases"]]
        sections.append(_table(heading, cases))
    return "\n\n".join(sections)


def _cells(name: str, rows: Sequence[Row]) -> list[str]:
    def total(counts: Iterable[Counts]) -> str:
        sums = np.sum([[count[scheme] for scheme in SCHEMES] for count in counts], 0)
        return " / ".join(f"{value:,}" for value in sums)

    return [
        name,
        f"{sum(row['usable'] for row in rows):,} of {sum(row['probes'] for row in rows):,}",
        f"{sum(row['pairs'] for row in rows):,}",
        total(row["strangers"] for row in rows),
        total(row["strangers_unchecked"] for row in rows),
        total(row["strangers_of_worst"] for row in rows),
        total(row["owners"] for row in rows),
        total(row["owners_unchecked"] for row in rows),
    ]


def _table(heading: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (heading, ["---"] * len(heading), *rows))


def _row(
    name: str,
    held_out: bool,
    usable: tuple[np.ndarray, np.ndarray],
    is_stranger: np.ndarray,
    alike: np.ndarray,
    worst: np.ndarray,
    sound: np.ndarray,
) -> Row:
    """The last three are the probes' `_Matcher.matches` with pictures that are as poor, at their worst, and sound."""

    def count(matches: np.ndarray) -> Counts:
        return dict(zip(SCHEMES, matches.sum((1, 2)).tolist(), strict=True))

    is_enrolled, is_usable = usable
    is_owner = np.eye(len(is_usable), dtype=bool)
    return Row(
        case=name,
        held_out=held_out,
        probes=len(is_usable),
        usable=int(is_usable.sum()),
        pairs=int(is_stranger.sum()),
        strangers=count(alike & is_stranger & is_enrolled[:, None] & is_usable),
        strangers_unchecked=count(alike & is_stranger),
        strangers_of_worst=count(worst & is_stranger & is_usable),
        owners=count(sound & is_owner & is_usable),
        owners_unchecked=count(sound & is_owner),
    )


def _refusal(sample: Periocular) -> str:
    try:
        sample.require_usable()
    except UnusablePhotograph as refusal:
        return refusal.reason
    return ""


def _acquisition(name: str, photographs: Sequence[images.Photograph]) -> Acquisition:
    reasons = Counter(map(_refusal, map(Bsif(), photographs)))
    usable = reasons.pop("", 0)
    return Acquisition(pictures=name, count=len(photographs), usable=usable, refusals=dict(reasons))


def _rendered_acquisitions(seed: int) -> list[Acquisition]:
    """In Cross-Eyed's manner, at the size of the paper's tables."""
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        for index in range(_RENDERED_EYES):
            write_periocular_eye(folder, index, seed, count=2, size=(360, 320))
        return [
            _acquisition(f"Rendered: {light}, eye opening blanked", sorted(folder.glob(f"*/*/{name}/*.png")))
            for light, name in (("visible", "VW"), ("infrared", "NIR"))
        ]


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


def main(arguments: list[str] | None = None) -> None:
    """Print the figures as Markdown."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("close_ups", nargs="*", type=Path, help="more sound photographs, to count the usable ones")
    parser.add_argument("--part", choices=("validation", "test"), default="test")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args(arguments)
    print(markdown(measure(options.part, options.seed, options.close_ups)))


if __name__ == "__main__":
    main()
