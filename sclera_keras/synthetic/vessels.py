"""A branching, tapering, tortuous vessel network on the eyeball."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d

EYEBALL_RADIUS = 12.4  # mm, with the conjunctiva
_LIMBUS = 6.3  # mm along the surface from the pupil: no vessel comes closer
_FINEST = 0.026  # mm: about 2 px under an iris 1,000 px wide, the thinnest that close-ups show
_FORNIX = 23.0  # where the trunks start, always behind the lids


@dataclass(frozen=True)
class Vessels:
    """Short straight pieces of vessel, in the eyeball's own frame (z through the pupil)."""

    ends: np.ndarray  # (n, 2, 3), mm
    width: np.ndarray  # (n,), mm
    density: np.ndarray  # (n,), optical density in green light
    deep: np.ndarray  # (n,), bool: episcleral, so faint and blurred

    @classmethod
    def none(cls) -> "Vessels":
        """A bloodless eye."""
        return cls(np.zeros((0, 2, 3)), np.zeros(0), np.zeros(0), np.zeros(0, bool))

    @classmethod
    def grow(cls, rng: np.random.Generator) -> "Vessels":
        """A new network: sharp surface vessels over faint deep ones."""
        richness, redness, tortuosity = rng.uniform(0.75, 1.3), rng.uniform(0.75, 1.5), rng.uniform(0.7, 1.4)
        surface = _tree(rng, int(30 * richness), 0.09, tortuosity, generations=4)
        deep = _tree(rng, int(12 * richness), 0.14, 0.7 * tortuosity, generations=2)
        ends, width, vigour = (np.concatenate(part) for part in zip(*surface, *deep, strict=True))
        is_deep = np.arange(len(width)) >= sum(len(generation[1]) for generation in surface)
        # A wider column of blood absorbs more.
        density = redness * vigour * np.where(is_deep, 0.14 + 1.3 * width, 0.24 + 4.6 * width)
        return cls(_onto_sphere(ends), width, density, is_deep)


def _tree(
    rng: np.random.Generator, trunks: int, calibre: float, tortuosity: float, generations: int
) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Grow one generation at a time on a flat map, whose points are complex numbers in mm from the pupil."""
    bearing = rng.uniform(0, 2 * np.pi) + 2 * np.pi * (np.arange(trunks) + rng.normal(0, 0.5, trunks)) / trunks
    # Vessels crowd along the side muscles, which is the part that the lids leave open.
    bearing -= 0.25 * np.sin(2 * bearing)
    start = rng.uniform(0.8, 1, trunks) * _FORNIX * np.exp(1j * bearing)
    heading = bearing + np.pi + rng.normal(0, 0.3, trunks)
    width = np.clip(calibre * rng.lognormal(0, 0.35, trunks), 0.04, 0.24)
    vigour = rng.uniform(0.6, 1.25, trunks)
    grown = []
    for generation in range(generations):
        length = (19.0, 6.5, 3.0, 1.4)[generation] * rng.uniform(0.6, 1.15, len(start))
        steps = (110, 48, 24, 10)[generation]
        step = length[:, None] / steps
        angles = heading[:, None] + _meander(rng, len(start), steps, float(step.mean()), tortuosity)
        path = start[:, None] + np.cumsum(np.pad(step * np.exp(1j * angles), ((0, 0), (1, 0))), axis=1)
        widths = width[:, None] * np.linspace(1, 0.5, steps) * (1 + 0.1 * _wander(rng, len(start), steps, 4))
        widths = np.maximum(widths, _FINEST)
        # A vessel dips in and out of the tissue along its way.
        vigours = vigour[:, None] * np.exp(0.2 * _wander(rng, len(start), steps, 8))
        alive = np.logical_and.accumulate(np.abs(path[:, 1:]) > _LIMBUS, axis=1)
        grown.append((np.stack([path[:, :-1][alive], path[:, 1:][alive]], 1), widths[alive], vigours[alive]))

        if generation == generations - 1:
            break
        forks = _forks(rng, path[:, 1:], alive & (rng.random(alive.shape) < step * 0.6), (2.6, 1.9, 1.5)[generation])
        count = len(forks[0])
        start = path[:, 1:][forks]
        heading = angles[forks] + rng.choice([-1, 1], count) * rng.uniform(0.45, 1.35, count)
        width = widths[forks] * rng.uniform(0.5, 0.85, count)
        vigour = vigours[forks] * rng.uniform(0.7, 1.05, count)
    return grown


def _forks(
    rng: np.random.Generator, path: np.ndarray, candidates: np.ndarray, spacing: float
) -> tuple[np.ndarray, np.ndarray]:
    """At most one fork in each square of tissue, since vessels sprout where there are few."""
    branch, step = rng.permutation(np.argwhere(candidates)).T
    _, kept = np.unique(np.round(path[branch, step] / spacing), return_index=True)
    return branch[kept], step[kept]


def _wander(rng: np.random.Generator, count: int, steps: int, reach: float) -> np.ndarray:
    """Smooth random curves of unit variance, correlated over `reach` steps."""
    white = rng.standard_normal((count, steps))
    return gaussian_filter1d(white, reach, axis=1, mode="wrap") * np.sqrt(2 * np.sqrt(np.pi) * min(reach, steps / 3.5))


def _meander(rng: np.random.Generator, count: int, steps: int, step: float, tortuosity: float) -> np.ndarray:
    """Departures from a straight course, in radians: long bends, and tight wiggles in some vessels."""
    wiggle = tortuosity * rng.uniform(0.15, 0.65, (count, 1))
    return 0.38 * _wander(rng, count, steps, 1.0 / step) + wiggle * _wander(rng, count, steps, 0.13 / step)


def _onto_sphere(points: np.ndarray) -> np.ndarray:
    polar, direction = np.abs(points) / EYEBALL_RADIUS, points / np.abs(points)
    return EYEBALL_RADIUS * np.stack(
        [np.sin(polar) * direction.real, np.sin(polar) * direction.imag, np.cos(polar)], axis=-1
    )
