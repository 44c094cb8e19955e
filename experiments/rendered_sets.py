"""The rendered eyes that figures are measured on. No preset was trained on any of these seeds.

`python -m experiments.rendered_sets --work DIR NAME...` renders sets ahead of time.
"""

import argparse
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sclera_keras.datasets.synthetic import Capture, Identity, Rendering, Vessels, render
from sclera_keras.datasets.synthetic.dataset import Cast, write_eye
from sclera_keras.eye import GAZES

LARGE_SIZE = (3000, 1700)  # width and height of SBVPI's photographs, as Rot et al. give them
LARGE_SEED = 25


def _twins(seed: int, subject: int, side: str) -> Identity:
    """One eye, given other vessels each time."""
    rng = np.random.default_rng([seed, subject, ord(side)])
    return Identity.draw(seed, subject=0, vessels=Vessels.grow(rng))


def _bloodless_twins(seed: int, subject: int, side: str) -> Identity:
    """One eye with no vessels, the same each time."""
    return Identity.draw(seed, subject=0, vessels=Vessels.none())


@dataclass(frozen=True)
class RenderedSet:
    """Eyes at 1500x850, two to a subject. With `one_gaze`, each is photographed at a single gaze, the four in turn."""

    seed: int
    identities: int
    per_gaze: int
    harsh: bool = False
    one_gaze: bool = False
    cast: Cast = Identity.draw


SETS = {
    # Settings and thresholds are chosen on this one.
    "development": RenderedSet(seed=11, identities=30, per_gaze=2),
    "test": RenderedSet(seed=21, identities=100, per_gaze=2),
    "test_harsh": RenderedSet(seed=22, identities=100, per_gaze=3, harsh=True, one_gaze=True),
    "twins": RenderedSet(seed=23, identities=14, per_gaze=2, cast=_twins),
    "bloodless_twins": RenderedSet(seed=23, identities=14, per_gaze=2, cast=_bloodless_twins),
}


def folder_of(name: str, work: Path) -> Path:
    """The folder below `work` of one of the `SETS`, in SBVPI's layout. Any eye that it lacks is rendered."""
    wanted = SETS[name]
    folder = work / "rendered" / name
    for index in range(wanted.identities):
        done = folder / f".eye{index}"
        if not done.exists():
            gazes = [GAZES[index % len(GAZES)]] if wanted.one_gaze else GAZES
            write_eye(folder, index, wanted.seed, wanted.per_gaze, harsh=wanted.harsh, cast=wanted.cast, gazes=gazes)
            done.touch()
    return folder


def large_photograph() -> Rendering:
    """Render one eye at SBVPI's 3000x1700, which fills the frame as SBVPI's do."""
    capture = Capture.draw(np.random.default_rng(LARGE_SEED), "straight", LARGE_SIZE)
    centred = capture.with_pose(iris_width=900, centre=(1500, 850), opening=1.1)
    return render(Identity.draw(LARGE_SEED, subject=0), centred)


def main() -> None:
    """Render the sets that the command line names, and print their folders."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="+", choices=SETS)
    parser.add_argument("--work", type=Path, required=True)
    options = parser.parse_args()
    for name in options.names:
        print(folder_of(name, options.work))


if __name__ == "__main__":
    main()
