"""What stays the same from one photograph of an eye to the next. Lengths are in mm, colours in linear light."""

from dataclasses import dataclass

import numpy as np

from sclera_keras.synthetic.vessels import Vessels

# Skin from very light to very dark, and irises from black-brown to blue, as sRGB.
_SKIN = np.array([(236, 200, 184), (222, 176, 150), (196, 148, 114), (160, 110, 80), (116, 76, 54), (72, 48, 40)])
_IRIS = np.array(
    [(40, 26, 22), (66, 44, 34), (112, 70, 44), (128, 100, 56), (104, 116, 84), (120, 130, 134), (92, 126, 160)]
)


@dataclass(frozen=True)
class Lids:
    """The outline of the open eye. x runs towards the nose and y down, from the eyeball's centre."""

    outer_corner: tuple[float, float]
    inner_corner: tuple[float, float]
    upper: float  # height above the line between the corners
    lower: float
    upper_skew: float  # below 1 moves the apex outwards
    lower_skew: float
    fullness: float  # low is round, high is almond
    pinch: float  # how far the lids close in around the caruncle
    caruncle: float  # x where the white ends
    margin: float  # width of the wet rim of the lower lid
    crease: float  # height of the fold above the upper lid
    crease_depth: float


@dataclass(frozen=True)
class Identity:
    """One eye."""

    side: str  # "L" or "R"
    skin_tone: float  # 0 lightest, 1 darkest
    skin: np.ndarray
    sclera: np.ndarray
    iris: np.ndarray
    iris_centre_colour: np.ndarray
    iris_radius: float
    lids: Lids
    vessels: Vessels
    seed: int  # of its textures, lashes and brow
    pigment: float = 1.0  # how strongly blood and melanin in the skin absorb; less in the infrared

    @classmethod
    def draw(cls, seed: int, subject: int, side: str = "R", vessels: Vessels | None = None) -> "Identity":
        """An eye of a subject. The two sides share their colours and shape, and differ in vessels and texture.

        `vessels` replaces the eye's own, and changes nothing else.
        """
        rng = np.random.default_rng([seed, subject])
        own = np.random.default_rng([seed, subject, 1 + "LR".index(side)])
        tone = rng.uniform()
        lightness_of_iris = rng.uniform() * (1 if tone < 0.45 else 0.4)
        yellowing = rng.uniform(0, 0.6) + 0.6 * tone * rng.uniform()
        texture_seed = int(own.integers(2**31))
        return cls(
            side=side,
            skin_tone=tone,
            skin=_between(_SKIN, tone) * np.exp(rng.normal(0, 0.05, 3)) * 0.8,
            sclera=rng.uniform(0.66, 0.8) * np.array([0.98, 0.98 - 0.1 * yellowing, 1.02 - 0.32 * yellowing]),
            iris=_between(_IRIS, lightness_of_iris),
            iris_centre_colour=_between(_IRIS, lightness_of_iris * rng.uniform(0.4, 1)),
            iris_radius=rng.uniform(5.55, 6.2),
            lids=_draw_lids(rng),
            vessels=vessels or Vessels.grow(own),
            seed=texture_seed,
        )


def _between(palette: np.ndarray, position: float) -> np.ndarray:
    stops = np.linspace(0, 1, len(palette))
    return np.array([np.interp(position, stops, channel) / 255 for channel in palette.T]) ** 2.2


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
