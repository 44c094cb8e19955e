"""Repeated line tracking (Miura et al. 2004): many walks along dark valleys, all taken in step."""

import cv2
import numpy as np

from sclera_keras.segmentation.classical.common import median_positive, squashed

_MOVES = np.array([(down, across) for down in (-1, 0, 1) for across in (-1, 0, 1) if down or across])
_MEMORY = 32  # a walk remembers one place for each position in a tile of this side, which spares it a whole map
_LONGEST_WALK = 2000


def line_tracking(
    image: np.ndarray, mask: np.ndarray, profile: int = 21, walks: int = 3000, seed: int = 0
) -> np.ndarray:
    """`profile` is the cross-section's width in pixels. Cut at 0.5, it is the authors' binary result."""
    visits = count_visits(cv2.GaussianBlur(image[..., 1].astype(np.float32), (0, 0), 0.8), mask, profile, walks, seed)
    return squashed(visits, median_positive(visits))


def count_visits(grey: np.ndarray, mask: np.ndarray, profile: int, walks: int, seed: int) -> np.ndarray:
    """How many walks passed each pixel. A walk ends where no valley lies ahead."""
    border, rng = profile // 2 + 2, np.random.default_rng(seed)
    columns = grey.shape[1] + 2 * border
    levels, open_ground = np.pad(grey, border, "edge").ravel(), np.pad(mask, border).ravel()
    normals = _MOVES[:, ::-1] * [1, -1] / np.hypot(*_MOVES.T)[:, None]
    moves, to_end = _MOVES @ [columns, 1], np.round(normals * (profile // 2)).astype(int) @ [columns, 1]

    def slot(places: np.ndarray) -> np.ndarray:
        return places // columns % _MEMORY * _MEMORY + places % columns % _MEMORY

    walker, place = np.arange(walks), rng.choice(np.flatnonzero(open_ground), walks)
    sense = rng.choice([-1, 1], (walks, 2))
    # For each walk, the moves on its horizontal side, those on its vertical side, and all eight.
    allowed = np.stack([sense[:, 1:] == _MOVES[:, 1], sense[:, :1] == _MOVES[:, 0], np.ones((walks, 8), bool)], 1)
    been = np.full((walks, _MEMORY**2), -1, np.int32)
    trodden: list[np.ndarray] = []
    while len(walker) and len(trodden) < _LONGEST_WALK:
        been[walker, slot(place)] = place
        ahead = place[:, None] + moves
        free = allowed[walker, rng.choice(3, len(walker), p=(0.5, 0.25, 0.25))] & open_ground[ahead]
        free &= been[walker[:, None], slot(ahead)] != ahead
        depth = (levels[ahead + to_end] + levels[ahead - to_end] - 2 * levels[ahead]) * free
        going = depth.max(1) > 1e-3
        walker, place = walker[going], ahead[going, depth[going].argmax(1)]
        trodden.append(place)
    visits = np.bincount(np.concatenate(trodden), minlength=len(levels))
    return visits.reshape(-1, columns)[border:-border, border:-border]
