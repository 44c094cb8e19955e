"""A branching, tapering, tortuous vessel network on the eyeball.

It is grown on a flat map, whose points are complex numbers in mm from the pupil, and then wrapped onto the sphere.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d

from sclera_keras.datasets.synthetic.fields import noise, ramp

EYEBALL_RADIUS = 12.4  # mm, with the conjunctiva
_LIMBUS = 6.3  # mm along the surface from the pupil: no vessel comes closer
_FORNIX = 23.0  # likewise: where the trunks start, always behind the lids
_MIN_WIDTH = 0.026  # mm: about 2 px under an iris 1,000 px wide, the thinnest that close-ups show
_FORKS_PER_MM = 0.6  # of a vessel's length, before they are thinned out

# By generation, from the trunks to the finest twigs.
_LENGTHS = (19.0, 6.5, 3.0, 1.4)  # mm
_STEPS = (110, 48, 24, 10)  # the straight pieces in one vessel
_FORK_SPACINGS = (2.6, 1.9, 1.5)  # mm; the last generation does not fork


@dataclass(frozen=True)
class Vessels:
    """Short straight pieces of vessel, in the eyeball's own frame (z through the pupil)."""

    ends: np.ndarray  # (pieces, 2, 3), in mm
    width: np.ndarray  # mm
    density: np.ndarray  # optical, in green light
    deep: np.ndarray  # bool: episcleral, so faint and blurred

    @classmethod
    def none(cls) -> "Vessels":
        """Make the vessels of a bloodless eye: no pieces."""
        return cls(ends=np.zeros((0, 2, 3)), width=np.zeros(0), density=np.zeros(0), deep=np.zeros(0, bool))

    @classmethod
    def grow(cls, rng: np.random.Generator) -> "Vessels":
        """Grow sharp surface vessels over faint deep ones."""
        richness = rng.uniform(0.75, 1.3)
        redness = rng.uniform(0.75, 1.5)
        tortuosity = rng.uniform(0.7, 1.4)
        surface = _grow_trees(rng, trunks=int(30 * richness), calibre=0.09, tortuosity=tortuosity, generations=4)
        deep = _grow_trees(rng, trunks=int(12 * richness), calibre=0.14, tortuosity=0.7 * tortuosity, generations=2)

        ends, width, darkness = _join([surface, deep])
        is_deep = np.arange(len(width)) >= len(surface.width)
        # A wider column of blood absorbs more.
        density = redness * darkness * np.where(is_deep, 0.14 + 1.3 * width, 0.24 + 4.6 * width)
        return cls(_onto_sphere(ends), width, density, is_deep)

    @classmethod
    def grow_lifelike(cls, rng: np.random.Generator) -> "Vessels":
        """Grow a few clear vessels among many faint ones, with the limbus's arcade and winding ciliary arteries."""
        richness = rng.uniform(0.55, 1.2)
        tortuosity = rng.uniform(0.7, 1.6)
        surface = _grow_trees(rng, trunks=int(28 * richness), calibre=0.065, tortuosity=tortuosity, generations=4)
        arcade = _grow_arcade(rng)
        arteries = _grow_arteries(rng)
        deep = _grow_trees(rng, trunks=int(14 * richness), calibre=0.15, tortuosity=0.7 * tortuosity, generations=3)

        ends, width, darkness = _join([surface, arcade, arteries, deep])
        is_deep = np.arange(len(width)) >= len(width) - len(deep.width)
        # Vessels sink into the tissue and come up again, over a few mm.
        depth = noise(ends.real[:, :1] * 0.3, ends.imag[:, :1] * 0.3, int(rng.integers(2**31)))[:, 0]
        density = darkness**2 * np.exp(0.4 * depth) * np.where(is_deep, 0.1 + 1.1 * width, 0.16 + 5.5 * width)
        return cls(_onto_sphere(ends), width, np.clip(density, 0.03, 1.5), is_deep)

    def slid(self, slide: tuple[float, float]) -> np.ndarray:
        """The `ends`, once the conjunctiva has slid by (x, y) mm. It is fixed at the limbus, and wrinkles beyond."""
        shift = complex(*slide)
        if not shift:
            return self.ends
        x, y, z = np.moveaxis(self.ends, -1, 0)
        looseness = ramp(EYEBALL_RADIUS * np.arccos(z / EYEBALL_RADIUS), _LIMBUS, 0.7 * _FORNIX)
        wrinkles = 1 + 0.35 * np.exp(1j * (0.7 * x + 0.9 * y + 5 * np.angle(shift)))
        moves = shift * looseness * wrinkles * ~self.deep[:, None]
        return np.stack([x + moves.real, y + moves.imag, z], axis=-1)


class _Pieces(NamedTuple):
    """Straight pieces of vessel, on the flat map."""

    ends: np.ndarray  # complex (pieces, 2)
    width: np.ndarray  # mm
    darkness: np.ndarray  # about 1; it multiplies the optical density


class _Sprouts(NamedTuple):
    """How each vessel of one generation begins."""

    start: np.ndarray  # complex
    heading: np.ndarray  # radians
    width: np.ndarray
    darkness: np.ndarray


def _join(parts: list[_Pieces]) -> _Pieces:
    return _Pieces(*map(np.concatenate, zip(*parts, strict=True)))


def _grow_trees(rng: np.random.Generator, trunks: int, calibre: float, tortuosity: float, generations: int) -> _Pieces:
    """Grow all the vessels of one generation at a time. `calibre` is a typical trunk's width."""
    sprouts = _draw_trunks(rng, trunks, calibre)
    grown = []
    for generation in range(generations):
        count = len(sprouts.start)
        steps = _STEPS[generation]
        length = _LENGTHS[generation] * rng.uniform(0.6, 1.15, count)
        step_length = length[:, None] / steps

        # These are (vessels, steps). The path has its start as well.
        heading = sprouts.heading[:, None] + _meander(rng, count, steps, float(step_length.mean()), tortuosity)
        moves = np.pad(step_length * np.exp(1j * heading), ((0, 0), (1, 0)))
        path = sprouts.start[:, None] + np.cumsum(moves, axis=1)
        tails = path[:, :-1]
        heads = path[:, 1:]
        tapered = sprouts.width[:, None] * np.linspace(1, 0.5, steps)
        width = np.maximum(tapered * (1 + 0.1 * _smooth_noise(rng, count, steps, sigma=4)), _MIN_WIDTH)
        # A vessel dips in and out of the tissue along its way.
        darkness = sprouts.darkness[:, None] * np.exp(0.2 * _smooth_noise(rng, count, steps, sigma=8))
        kept = np.logical_and.accumulate(np.abs(heads) > _LIMBUS, axis=1)  # it ends where it meets the limbus
        grown.append(_Pieces(np.stack([tails[kept], heads[kept]], axis=1), width[kept], darkness[kept]))

        if generation < generations - 1:
            candidates = kept & (rng.random(kept.shape) < step_length * _FORKS_PER_MM)
            forks = _thin_forks(rng, heads, candidates, _FORK_SPACINGS[generation])
            sprouts = _branch_off(rng, _Sprouts(heads[forks], heading[forks], width[forks], darkness[forks]))
    return _join(grown)


def _grow_arteries(rng: np.random.Generator) -> _Pieces:
    """The anterior ciliary arteries wind in from the eye's muscles, and dive into the sclera short of the limbus."""
    count = int(rng.integers(4, 9))
    steps = 120
    bearing = rng.integers(4, size=count) * np.pi / 2 + rng.normal(0, 0.22, count)
    length = rng.uniform(7, 13, (count, 1))
    phase = np.cumsum(1 + 0.5 * _smooth_noise(rng, count, steps, sigma=4), axis=1) * rng.uniform(0.3, 0.7, (count, 1))
    winding = rng.uniform(0.2, 1.3, (count, 1)) * np.sin(phase) * np.linspace(1, 0.3, steps)
    heading = bearing[:, None] + winding + _meander(rng, count, steps, float(length.mean()) / steps, 1.0)
    start = (_LIMBUS + rng.uniform(1, 4.5, count)) * np.exp(1j * bearing)
    width = rng.uniform(0.06, 0.15, (count, 1)) * np.linspace(0.8, 1.2, steps)
    darkness = rng.uniform(0.8, 1.3, (count, 1)) * np.linspace(1.1, 0.55, steps)
    return _along(start, length / steps * np.exp(1j * heading), width, darkness)


def _grow_arcade(rng: np.random.Generator) -> _Pieces:
    """Hair-fine vessels that run out from the limbus all round."""
    count = int(rng.integers(30, 130))
    steps = 14
    bearing = rng.uniform(0, 2 * np.pi, count)
    length = rng.uniform(0.6, 2.8, (count, 1))
    heading = (bearing + rng.normal(0, 0.3, count))[:, None] + _meander(rng, count, steps, 0.12, 0.8)
    start = (_LIMBUS + rng.uniform(0, 0.6, count)) * np.exp(1j * bearing)
    darkness = rng.uniform(0.45, 0.95, (count, 1)) * np.ones(steps)
    return _along(start, length / steps * np.exp(1j * heading), np.full_like(darkness, _MIN_WIDTH), darkness)


def _along(start: np.ndarray, moves: np.ndarray, width: np.ndarray, darkness: np.ndarray) -> _Pieces:
    """Vessels that do not fork. All but `start` are (vessels, steps)."""
    heads = start[:, None] + np.cumsum(moves, axis=1)
    kept = np.abs(heads) > _LIMBUS
    return _Pieces(np.stack([(heads - moves)[kept], heads[kept]], axis=1), width[kept], darkness[kept])


def _draw_trunks(rng: np.random.Generator, count: int, calibre: float) -> _Sprouts:
    """Trunks start all round the fornix, and head for the pupil."""
    first_bearing = rng.uniform(0, 2 * np.pi)
    bearing = first_bearing + 2 * np.pi * (np.arange(count) + rng.normal(0, 0.5, count)) / count
    # Vessels crowd along the side muscles, which is the part that the lids leave open.
    bearing -= 0.25 * np.sin(2 * bearing)
    return _Sprouts(
        start=rng.uniform(0.8, 1, count) * _FORNIX * np.exp(1j * bearing),
        heading=bearing + np.pi + rng.normal(0, 0.3, count),
        width=np.clip(calibre * rng.lognormal(0, 0.35, count), 0.04, 0.24),
        darkness=rng.uniform(0.6, 1.25, count),
    )


def _branch_off(rng: np.random.Generator, parents: _Sprouts) -> _Sprouts:
    """A branch leaves its parent to either side, and is thinner."""
    count = len(parents.start)
    return _Sprouts(
        start=parents.start,
        heading=parents.heading + rng.choice([-1, 1], count) * rng.uniform(0.45, 1.35, count),
        width=parents.width * rng.uniform(0.5, 0.85, count),
        darkness=parents.darkness * rng.uniform(0.7, 1.05, count),
    )


def _thin_forks(
    rng: np.random.Generator, points: np.ndarray, candidates: np.ndarray, spacing: float
) -> tuple[np.ndarray, np.ndarray]:
    """The vessel and the step of at most one fork in each square of tissue: vessels sprout where there are few."""
    vessel, step = rng.permutation(np.argwhere(candidates)).T
    squares = np.round(points[vessel, step] / spacing)
    _, kept = np.unique(squares, return_index=True)
    return vessel[kept], step[kept]


def _smooth_noise(rng: np.random.Generator, count: int, steps: int, sigma: float) -> np.ndarray:
    """Random curves (count, steps) of unit variance, correlated over `sigma` steps."""
    white = rng.standard_normal((count, steps))
    gain = np.sqrt(2 * np.sqrt(np.pi) * min(sigma, steps / 3.5))  # restores the variance that smoothing takes
    return gaussian_filter1d(white, sigma, axis=1, mode="wrap") * gain


def _meander(rng: np.random.Generator, count: int, steps: int, step_length: float, tortuosity: float) -> np.ndarray:
    """Departures from a straight course, in radians: long bends, and tight wiggles in some vessels."""
    wiggliness = tortuosity * rng.uniform(0.15, 0.65, (count, 1))
    bends = 0.38 * _smooth_noise(rng, count, steps, sigma=1.0 / step_length)
    wiggles = wiggliness * _smooth_noise(rng, count, steps, sigma=0.13 / step_length)
    return bends + wiggles


def _onto_sphere(points: np.ndarray) -> np.ndarray:
    """Points of the flat map as (..., 3) on the eyeball, at the same distance and bearing from the pupil."""
    polar_angle = np.abs(points) / EYEBALL_RADIUS
    bearing = points / np.abs(points)
    x = np.sin(polar_angle) * bearing.real
    y = np.sin(polar_angle) * bearing.imag
    z = np.cos(polar_angle)
    return EYEBALL_RADIUS * np.stack([x, y, z], axis=-1)
