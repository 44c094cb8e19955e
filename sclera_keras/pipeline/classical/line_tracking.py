"""Repeated line tracking (Miura et al. 2004): many walks along dark valleys, all taken in step."""

import cv2
import numpy as np

from sclera_keras.pipeline.classical.common import median_positive, squashed

MOVES = np.array([(down, across) for down in (-1, 0, 1) for across in (-1, 0, 1) if down or across])
# The paper's chances that a step looks at the walk's horizontal side, at its vertical side, or all round.
NEIGHBOURHOOD_PROBABILITIES = (0.5, 0.25, 0.25)
SMOOTHING_SIGMA = 0.8  # pixels
MIN_DEPTH = 1e-3  # grey levels; anything shallower is flat
MAX_STEPS = 2000  # of one walk
MEMORY_SIDE = 32  # a walk remembers one pixel for each position in a tile of this side, which spares it a whole map


def line_tracking(
    image: np.ndarray, mask: np.ndarray, profile: int = 21, walks: int = 3000, seed: int = 0
) -> np.ndarray:
    """Mark the pixels that many walks along green's valleys pass. Thresholded at 0.5, it is the authors' result.

    `profile` is the width of the cross-section in which a valley is sought. Each walk starts at a random pixel.
    """
    green = cv2.GaussianBlur(image[..., 1].astype(np.float32), (0, 0), SMOOTHING_SIGMA)
    visits = count_visits(green, mask, profile, walks, seed)
    return squashed(visits, median_positive(visits))


def count_visits(grey: np.ndarray, mask: np.ndarray, profile: int, walks: int, seed: int) -> np.ndarray:
    """Count the walks through each pixel. Each steps to its deepest unvisited neighbour, until no valley lies ahead."""
    rng = np.random.default_rng(seed)
    # The planes are padded and flattened, so that a pixel is one index and a move is one offset.
    border = profile // 2 + 2
    columns = grey.shape[1] + 2 * border
    levels = np.pad(grey, border, "edge").ravel()
    inside = np.pad(mask, border).ravel()
    move_offsets = MOVES @ [columns, 1]
    profile_offsets = _profile_ends(profile) @ [columns, 1]

    active = np.arange(walks)  # the walks that have not ended
    pixels = rng.choice(np.flatnonzero(inside), walks)  # where each of them is
    neighbourhoods = _draw_neighbourhoods(rng, walks)
    memory = np.full((walks, MEMORY_SIDE**2), -1, np.int32)
    steps: list[np.ndarray] = []
    while len(active) and len(steps) < MAX_STEPS:
        memory[active, _memory_slot(pixels, columns)] = pixels
        neighbours = pixels[:, None] + move_offsets  # (active, 8)
        chosen = rng.choice(3, len(active), p=NEIGHBOURHOOD_PROBABILITIES)
        unvisited = memory[active[:, None], _memory_slot(neighbours, columns)] != neighbours
        allowed = neighbourhoods[active, chosen] & inside[neighbours] & unvisited

        both_ends = levels[neighbours + profile_offsets] + levels[neighbours - profile_offsets]
        depth = (both_ends - 2 * levels[neighbours]) * allowed
        goes_on = depth.max(axis=1) > MIN_DEPTH
        active = active[goes_on]
        pixels = neighbours[goes_on, depth[goes_on].argmax(axis=1)]
        steps.append(pixels)
    visits = np.bincount(np.concatenate(steps), minlength=len(levels))
    return visits.reshape(-1, columns)[border:-border, border:-border]


def _profile_ends(profile: int) -> np.ndarray:
    """(8, 2): for each move, the (down, across) from the middle of its cross-section to one end."""
    perpendicular = MOVES[:, ::-1] * [1, -1]
    normals = perpendicular / np.hypot(*MOVES.T)[:, None]
    return np.round(normals * (profile // 2)).astype(int)


def _draw_neighbourhoods(rng: np.random.Generator, walks: int) -> np.ndarray:
    """bool (walks, 3, 8): for each walk, the moves on its horizontal side, those on its vertical side, and all."""
    sense = rng.choice([-1, 1], (walks, 2))  # down, across
    horizontal = sense[:, 1:] == MOVES[:, 1]
    vertical = sense[:, :1] == MOVES[:, 0]
    return np.stack([horizontal, vertical, np.ones_like(horizontal)], axis=1)


def _memory_slot(pixels: np.ndarray, columns: int) -> np.ndarray:
    row = pixels // columns
    column = pixels % columns
    return (row % MEMORY_SIDE) * MEMORY_SIDE + column % MEMORY_SIDE
