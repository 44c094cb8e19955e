"""The tiles that the vessel networks learn from.

The array `tiles` is uint8 (tiles, side, side, 4): the masked photograph of eq. 13.2, then the share of each pixel that
lies under a vessel, in 0-255.
"""

from pathlib import Path

import numpy as np

from experiments.presets.close_ups import close_ups_of, resize
from experiments.presets.retinas import Retina
from experiments.presets.seeds import VESSEL_SEED
from sclera_keras.training.material import Arrays

_RETINAL_SCALES = (0.6, 1.0)
_ABSORPTION = np.array([0.25, 1, 0.95])  # of red, green and blue, by a vessel


def rendered_tiles(side: int, tiles_per_view: int, number: int) -> Arrays:
    """Cut tiles from one identity's close-ups."""
    rng = np.random.default_rng([VESSEL_SEED, number, 11])
    tiles = []
    for close_up in close_ups_of(VESSEL_SEED, number):
        whole = close_up.masked()
        tiles += [_cut(whole, side, rng) for _ in range(tiles_per_view)]
    return {"tiles": np.stack(tiles)}


def retinal_tiles(
    side: int, tiles_per_scale: int, zoom: float, retinas: list[tuple[Path, Path]], number: int
) -> Arrays:
    """Cut tiles of real vessels, repainted on white so that only their shapes count. `zoom` is the larger scale."""
    rng = np.random.default_rng([VESSEL_SEED, number, 12])
    retina = Retina.read(*retinas[number])

    tiles = []
    for scale in _RETINAL_SCALES:
        white = rng.uniform(170, 225)
        contrast = rng.uniform(0.7, 1.6)
        painted = retina.painted(white, contrast, _ABSORPTION)
        whole = np.dstack([painted, retina.cover]) * retina.field_of_view[..., None]
        whole = resize(whole.astype(np.uint8), zoom * scale)
        tiles += [_cut(whole, side, rng) for _ in range(tiles_per_scale)]
    return {"tiles": np.stack(tiles)}


def _cut(whole: np.ndarray, side: int, rng: np.random.Generator) -> np.ndarray:
    """A tile with a random unmasked pixel in its middle half."""
    unmasked = np.argwhere(whole[::8, ::8, 0]) * 8
    pixel = rng.choice(unmasked) if len(unmasked) else np.zeros(2, int)
    padded = np.pad(whole, ((side, side), (side, side), (0, 0)))
    top, left = pixel + (rng.uniform(0.25, 0.75, 2) * side).astype(int)
    return padded[top : top + side, left : left + side].copy()
