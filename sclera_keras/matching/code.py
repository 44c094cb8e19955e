"""The vessel code: a descriptor of fixed length, which can be hashed and searched.

It samples the flat map's line channels on a fixed grid of cells. A stored code holds neither mask nor pose, so the
probe is tried in many poses, with a separate shift for each side of the iris.

Stored templates depend on every number here. Lengths are in window pixels, where the iris is 256 wide.
`pipeline/graph/vessel_code.py` does the same in graph ops.
"""

from collections.abc import Sequence
from functools import cached_property

import cv2
import numpy as np

from sclera_keras.eye import WINDOW, Description
from sclera_keras.io.cutting import Cut, turn
from sclera_keras.matching import sphere
from sclera_keras.matching.features import line_channels
from sclera_keras.matching.flat_map import MAP_PIXEL, blur, flatten

COMPRESSION = 0.45  # a cell is divided by its strength to this power, so that faint vessels count
RIM_SIGMA = 4.0
LOCAL_MEAN_SIGMA = 30.0  # takes out what all eyes share, such as vessels that run towards the iris
PARALLAX = 30.0  # how far the sclera slides past the iris's outline, for each unit of gaze
MIN_OVERLAP = 0.05  # a share of the mean overlap, added to each variance so that a tiny overlap cannot score high


def _cells(spacing: float) -> np.ndarray:
    """complex (2, cells): on the left of the iris, and each one's mirror image on its right."""
    across = (np.arange(340 // spacing) + 0.5) * spacing
    down = np.arange(-(170 // spacing), 215 // spacing + 1) * spacing
    places = (across[:, None] + 1j * down).ravel()
    right = places[(np.abs(places) > 132) & ((places.real / 340) ** 2 + ((places.imag - 20) / 200) ** 2 < 1)]
    return np.stack([-right.conj(), right])


def _shifts(across: Sequence[float], down: Sequence[float]) -> np.ndarray:
    return (np.array(across)[:, None] + 1j * np.array(down)).ravel()


CELL_SPACING = 11
CELLS = _cells(CELL_SPACING)
CODE_LENGTH = 3 * CELLS.size
# A mirror image's code is `code[MIRROR_ORDER] * MIRROR_SIGNS`: the two sides swap, and each sine is negated.
MIRROR_ORDER = np.roll(np.arange(CODE_LENGTH), CODE_LENGTH // 2)
MIRROR_SIGNS = np.tile(np.array([1, 1, -1], np.float32), CELLS.size)
ROTATIONS = (-12, -8, -4, 0, 4, 8, 12)  # degrees
SHIFTS = _shifts(*2 * [(-12, -6, 0, 6, 12)])

# A search uses a coarse code of each side. It is blurred, so that a few poses are enough to find it.
_COARSE_CELLS = _cells(15.5)
COARSE_LENGTH = 3 * _COARSE_CELLS.shape[1]
_COARSE_SIGMA = 5.5
_COARSE_SHIFTS = _shifts((-8, 0, 8), (0,))
_OF_OTHER_SIDE = 0.2  # of the other side is mixed in, reversed, so that the bits do not reveal a hidden side


def level_pattern(eye: Description) -> np.ndarray:
    """An eye's `pattern`, turned so that the eye is level."""
    tilt = eye.tilt - (eye.cut.tilt if eye.cut else 0)
    return Cut(complex(*WINDOW[::-1]) / 2, turn(tilt), WINDOW).of(eye.pattern)


def other_ways_up(pattern: np.ndarray) -> list[np.ndarray]:
    """A level `pattern` mirrored, upside down, and both."""
    return [cv2.flip(pattern, axes) for axes in (1, -1, 0)]


class VesselField:
    """The line channels of one `level_pattern`, from which its code is sampled in any pose."""

    def __init__(self, pattern: np.ndarray) -> None:
        gaze = sphere.estimate_gaze(pattern > 0)
        flat = flatten(pattern, gaze)
        channels = line_channels(flat.strength, flat.sclera)
        channels /= (np.sqrt(np.square(channels).sum(-1, keepdims=True)) + 1e-4) ** COMPRESSION
        inside = flat.sclera * np.clip(2 * blur(flat.sclera, RIM_SIGMA) - 1, 0, 1)
        self._channels = (channels - _local_mean(channels, inside)) * inside[..., None]
        self._origin = PARALLAX * gaze.real / MAP_PIXEL - flat.corner
        self._strength = flat.strength

    def code(self) -> np.ndarray:
        """float32 (`CODE_LENGTH`,), of length 1 unless there are no vessels."""
        return _of_length_1(self._sample(self._channels, CELLS, [0], np.zeros(1)).ravel())

    def whole_poses(self) -> np.ndarray:
        """The `code` in a few poses of the whole eye: float32 (poses, `CODE_LENGTH`)."""
        posed = self._sample(self._channels, CELLS, ROTATIONS, _shifts(*2 * [(-7, 0, 7)]))
        return _of_length_1(posed.reshape(-1, CODE_LENGTH))

    def coarse_code(self) -> np.ndarray:
        """A blurred code for each side of the iris: float32 (2, `COARSE_LENGTH`). A mirror image swaps the two."""
        return self._coarse([0], np.zeros(1))

    def coarse_poses(self, shifted: bool = True) -> np.ndarray:
        """Both sides' `coarse_code` in the poses that a search tries: (n, `COARSE_LENGTH`)."""
        return self._coarse(ROTATIONS, _COARSE_SHIFTS if shifted else np.zeros(1))

    def scores(self, codes: np.ndarray) -> np.ndarray:
        """Score this eye against stored `codes` (n, `CODE_LENGTH`), which need not be normalised.

        A score is the best pose's correlation, divided by its standard deviation by chance. Strangers score about 4.5.
        """
        stored = codes.reshape(len(codes), *CELLS.shape, 3)
        products = np.zeros((len(ROTATIONS), 1, len(codes)))
        variances = np.zeros_like(products)
        sides = [_correlate(self._poses[:, :, side], stored[:, side]) for side in (0, 1)]
        floor = MIN_OVERLAP * sum(variance.mean((0, 1)) for _, variance in sides) + 1e-20
        for product, variance in sides:
            best_shifts = (product / np.sqrt(variance + floor)).argmax(1, keepdims=True)
            products += np.take_along_axis(product, best_shifts, 1)
            variances += np.take_along_axis(variance, best_shifts, 1)
        return (products / np.sqrt(variances + floor)).max((0, 1))

    def strength_at(self, places: np.ndarray) -> np.ndarray:
        """The flat map's vessel strength at an array of complex `places`, in the coordinates of `CELLS`."""
        pixels = (self._origin + places / MAP_PIXEL).astype(np.complex64)
        return cv2.remap(self._strength, pixels.real.copy(), pixels.imag.copy(), cv2.INTER_LINEAR)

    @cached_property
    def _poses(self) -> np.ndarray:
        return self._sample(self._channels, CELLS, ROTATIONS, SHIFTS)

    def _coarse(self, rotations: Sequence[float], shifts: np.ndarray) -> np.ndarray:
        sides = self._sample(blur(self._channels, _COARSE_SIGMA), _COARSE_CELLS, rotations, shifts)
        sides[:, :, 0, :, 2] *= -1  # a mirror negates each sine
        return (sides + _OF_OTHER_SIDE * sides[:, :, ::-1, ::-1]).reshape(-1, COARSE_LENGTH)

    def _sample(
        self, channels: np.ndarray, cells: np.ndarray, rotations: Sequence[float], shifts: np.ndarray
    ) -> np.ndarray:
        """float32 (rotations, shifts, 2, cells, 3)."""
        posed = []
        for rotation in map(turn, rotations):
            pixels = (self._origin + (rotation * cells.ravel() + shifts[:, None]) / MAP_PIXEL).astype(np.complex64)
            values = cv2.remap(channels, pixels.real.copy(), pixels.imag.copy(), cv2.INTER_LINEAR)
            back = rotation.conjugate() ** 2  # the angle is doubled, so it rotates twice as far as the grid
            matrix = np.array([[1, 0, 0], [0, back.real, -back.imag], [0, back.imag, back.real]])
            posed.append(cv2.transform(values, matrix))
        return np.reshape(posed, (len(rotations), len(shifts), *cells.shape, 3))


def _correlate(poses: np.ndarray, stored: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One side's products, and their variances by chance: each (rotations, shifts, codes)."""
    shape = (*poses.shape[:2], len(stored))
    flat_poses = poses.reshape(-1, *poses.shape[2:])
    products = flat_poses.reshape(len(flat_poses), -1) @ stored.reshape(len(stored), -1).T
    our_energy, their_energy = (np.einsum("nck,nck->nc", each, each) for each in (flat_poses, stored))
    return products.reshape(shape), (our_energy @ their_energy.T / 3).reshape(shape)


def _local_mean(channels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weighted local mean. It is so smooth that it is computed at a quarter of the size."""
    rows, columns = weights.shape
    weighted = np.dstack([channels * weights[..., None], weights])
    small = blur(cv2.resize(weighted, (columns // 4, rows // 4), interpolation=cv2.INTER_AREA), LOCAL_MEAN_SIGMA / 4)
    return cv2.resize(small[..., :3] / (small[..., 3:] + 1e-3), (columns, rows))


def _of_length_1(codes: np.ndarray) -> np.ndarray:
    return codes / (np.linalg.norm(codes, axis=-1, keepdims=True) + 1e-20)
