"""The rendered eyes that figures are measured on. No preset was trained on any of these seeds.

`python -m experiments.rendered_sets --work DIR NAME...` renders sets ahead of time.
"""

import argparse
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sclera_keras.eye import GAZES
from sclera_keras.synthetic import Capture, Identity, Rendering, Vessels, render
from sclera_keras.synthetic.dataset import Cast, write_eye


def _twins(seed: int, subject: int, side: str) -> Identity:
    """One eye, given other vessels each time."""
    return Identity.draw(seed, 0, vessels=Vessels.grow(np.random.default_rng([seed, subject, ord(side)])))


def _bloodless_twins(seed: int, subject: int, side: str) -> Identity:
    return Identity.draw(seed, 0, vessels=Vessels.none())


@dataclass(frozen=True)
class RenderedSet:
    """Eyes at 1500x850."""

    seed: int
    identities: int
    per_gaze: int
    harsh: bool = False
    one_gaze: bool = False  # each eye at a single gaze, the four in turn
    cast: Cast = Identity.draw


SETS = {
    # Settings and thresholds are chosen on these two.
    "development": RenderedSet(11, 30, 2),
    "development_harsh": RenderedSet(12, 14, 2, harsh=True),
    "test": RenderedSet(21, 100, 2),
    "test_harsh": RenderedSet(22, 100, 3, harsh=True, one_gaze=True),
    "twins": RenderedSet(23, 14, 2, cast=_twins),
    "bloodless_twins": RenderedSet(23, 14, 2, cast=_bloodless_twins),
}


def folder_of(name: str, work: Path) -> Path:
    """The set's folder, rendering whichever eyes it still lacks."""
    wanted, folder = SETS[name], work / "rendered" / name
    for index in range(wanted.identities):
        done = folder / f".eye{index}"
        if not done.exists():
            gazes = [GAZES[index % len(GAZES)]] if wanted.one_gaze else GAZES
            write_eye(folder, index, wanted.seed, wanted.per_gaze, harsh=wanted.harsh, cast=wanted.cast, gazes=gazes)
            done.touch()
    return folder


def large_photograph() -> Rendering:
    """One eye at SBVPI's 3000x1700, which fills the frame as SBVPI's do."""
    capture = Capture.draw(np.random.default_rng(25), "straight", (3000, 1700))
    return render(Identity.draw(25, 0), capture.with_pose(iris_width=900, centre=(1500, 850), opening=1.1))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="+", choices=SETS)
    parser.add_argument("--work", type=Path, required=True)
    options = parser.parse_args()
    for name in options.names:
        print(folder_of(name, options.work))
