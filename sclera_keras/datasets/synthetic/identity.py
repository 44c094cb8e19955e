"""What stays the same from one photograph of an eye to the next. Lengths are in mm, colours in linear light."""

from dataclasses import dataclass

import numpy as np

from sclera_keras.datasets.synthetic.fields import GAMMA
from sclera_keras.datasets.synthetic.vessels import Vessels

# Skin from very light to very dark, and irises from black-brown to blue, as sRGB.
_SKIN_PALETTE = np.array(
    [(236, 200, 184), (222, 176, 150), (196, 148, 114), (160, 110, 80), (116, 76, 54), (72, 48, 40)]
)
_IRIS_PALETTE = np.array(
    [(40, 26, 22), (66, 44, 34), (112, 70, 44), (128, 100, 56), (104, 116, 84), (120, 130, 134), (92, 126, 160)]
)


@dataclass(frozen=True)
class Lids:
    """The outline of the open eye. x runs towards the nose and y down, from the eyeball's centre."""

    outer_corner: tuple[float, float]
    inner_corner: tuple[float, float]
    upper: float  # the upper lid's height above the line between the corners
    lower: float  # the lower lid's depth below it
    upper_skew: float  # below 1 moves the lid's apex outwards
    lower_skew: float
    fullness: float  # low is round, and high is almond
    pinch: float  # from 0 to 1: how far the lids close in around the caruncle
    caruncle: float  # the x at which the white ends
    margin: float  # the width of the lower lid's wet rim
    crease: float  # the height of the fold above the upper lid
    crease_depth: float  # from 0 to 1


@dataclass(frozen=True)
class Identity:
    """One eye. Each colour is an albedo: floats (3,) in 0-1."""

    side: str  # "L" or "R", the subject's own
    skin_tone: float  # from 0, the lightest, to 1, the darkest
    skin: np.ndarray
    sclera: np.ndarray
    iris: np.ndarray  # the colour outside the collarette
    iris_centre_colour: np.ndarray
    iris_radius: float
    lids: Lids
    vessels: Vessels
    seed: int  # for its textures, lashes and brow
    pigment: float = 1.0  # how strongly blood and melanin in the skin absorb; less in the infrared
    redness: float = 1.0  # multiplies the blood in the sclera
    blemishes: float = 0.0  # from 0 to 1: the strength of the sclera's folds and spots, and of the limbus's haze
    lash_droop: float = 0.0  # from 0 up: how far the upper lashes hang in front of the eye
    freckles: float = 0.0  # from 0 to 1: brown pigment around the iris, and in flecks over the sclera
    yellowing: float = 0.0  # from 0 to 1: of the sclera that the lids leave open to the sun
    arcus: float = 0.0  # from 0 to 1: the opacity of the grey ring that age puts round the iris

    @classmethod
    def draw(cls, seed: int, subject: int, side: str = "R", vessels: Vessels | None = None) -> "Identity":
        """Draw an eye of one `subject` of the population that `seed` names. Given `vessels` change nothing else.

        The two sides share their colours and shape, and differ in vessels and texture.
        """
        subject_rng = np.random.default_rng([seed, subject])
        side_rng = np.random.default_rng([seed, subject, 1 + "LR".index(side)])
        texture_seed = int(side_rng.integers(2**31))

        skin_tone = subject_rng.uniform()
        iris_lightness = subject_rng.uniform() * (1 if skin_tone < 0.45 else 0.4)
        yellowing = subject_rng.uniform(0, 0.6) + 0.6 * skin_tone * subject_rng.uniform()
        sclera_tint = np.array([0.98, 0.98 - 0.1 * yellowing, 1.02 - 0.32 * yellowing])
        return cls(
            side=side,
            skin_tone=skin_tone,
            skin=_pick_colour(_SKIN_PALETTE, skin_tone) * np.exp(subject_rng.normal(0, 0.05, 3)) * 0.8,
            sclera=subject_rng.uniform(0.66, 0.8) * sclera_tint,
            iris=_pick_colour(_IRIS_PALETTE, iris_lightness),
            iris_centre_colour=_pick_colour(_IRIS_PALETTE, iris_lightness * subject_rng.uniform(0.4, 1)),
            iris_radius=subject_rng.uniform(5.55, 6.2),
            lids=_draw_lids(subject_rng),
            vessels=vessels or Vessels.grow(side_rng),
            seed=texture_seed,
        )


def _pick_colour(palette: np.ndarray, position: float) -> np.ndarray:
    """The colour at a position from 0 to 1 along an sRGB palette, in linear light."""
    stops = np.linspace(0, 1, len(palette))
    srgb = np.array([np.interp(position, stops, channel) for channel in palette.T])
    return (srgb / 255) ** GAMMA


def _draw_lids(rng: np.random.Generator) -> Lids:
    caruncle = rng.uniform(9.3, 11.4)
    return Lids(
        outer_corner=(-rng.uniform(10.2, 13.0), rng.uniform(-1.2, 1.8)),
        inner_corner=(caruncle + rng.uniform(2.2, 4.6), rng.uniform(1.2, 3.2)),
        upper=rng.uniform(4.8, 7.0),
        lower=rng.uniform(3.3, 4.9),
        upper_skew=rng.uniform(0.8, 1.15),
        lower_skew=rng.uniform(0.72, 1.05),
        fullness=rng.uniform(0.72, 1.1),
        pinch=rng.uniform(0, 0.45),
        caruncle=caruncle,
        margin=rng.uniform(0.6, 1.6),
        crease=rng.uniform(1.4, 5.0),
        crease_depth=rng.uniform(0.1, 1),
    )
