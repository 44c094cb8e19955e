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
    """The outline of the open eye. x runs towards the nose and y down, from the eyeball's centre.

    Args:
        outer_corner: Its (x, y).
        inner_corner: Its (x, y).
        upper: The upper lid's height above the line between the corners.
        lower: The lower lid's depth below it.
        upper_skew: Below 1 moves the upper lid's apex outwards.
        lower_skew: Likewise for the lower lid.
        fullness: Low is round, and high is almond.
        pinch: How far the lids close in around the caruncle, in 0-1.
        caruncle: The x at which the white ends.
        margin: The width of the lower lid's wet rim.
        crease: The height of the fold above the upper lid.
        crease_depth: How marked that fold is, in 0-1.
    """

    outer_corner: tuple[float, float]
    inner_corner: tuple[float, float]
    upper: float
    lower: float
    upper_skew: float
    lower_skew: float
    fullness: float
    pinch: float
    caruncle: float
    margin: float
    crease: float
    crease_depth: float


@dataclass(frozen=True)
class Identity:
    """One eye. Each colour is an albedo: floats (3,) in 0-1.

    Args:
        side: "L" or "R", the subject's own.
        skin_tone: From 0, the lightest, to 1, the darkest.
        skin: Its colour.
        sclera: Its colour, where it is bare.
        iris: Its colour outside the collarette.
        iris_centre_colour: Its colour around the pupil.
        iris_radius: In mm.
        lids: The outline of the opening.
        vessels: Those of the sclera.
        seed: Decides its textures, lashes and brow.
        pigment: How strongly blood and melanin in the skin absorb; less in the infrared.
        redness: Multiplies the blood in the sclera.
        blemishes: From 0 to 1: the strength of the sclera's folds and pigment spots, and of the limbus's haze.
        lash_droop: From 0 to 1: how far the upper lashes hang in front of the eye.
    """

    side: str
    skin_tone: float
    skin: np.ndarray
    sclera: np.ndarray
    iris: np.ndarray
    iris_centre_colour: np.ndarray
    iris_radius: float
    lids: Lids
    vessels: Vessels
    seed: int
    pigment: float = 1.0
    redness: float = 1.0
    blemishes: float = 0.0
    lash_droop: float = 0.0

    @classmethod
    def draw(cls, seed: int, subject: int, side: str = "R", vessels: Vessels | None = None) -> "Identity":
        """Draw an eye of a subject. The two sides share their colours and shape, and differ in vessels and texture.

        Args:
            seed: Names a population; from 0 up.
            subject: One person in it; from 0 up.
            side: "L" or "R".
            vessels: Replaces the eye's own, and changes nothing else.

        Returns:
            The same eye for the same arguments.

        Raises:
            ValueError: `side` is neither, or a number is negative.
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
