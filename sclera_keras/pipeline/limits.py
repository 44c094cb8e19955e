"""The limits by which a preset accepts or refuses a photograph."""

import math
from dataclasses import dataclass

from sclera_keras.eye import Quality

# LiteRT files give an index into these, so a new one goes at the end. The empty one is for a usable photograph.
REASONS = (
    "too_dark", "no_eye", "too_far", "too_small", "little_sclera", "blurred", "burnt_out", "no_vessels", "",
    "no_iris", "overlaid",
)  # fmt: skip

# Below these a photograph is usable, but real owners were missed often enough to matter: see robust's model card.
POOR_IRIS_WIDTH = 110
_POOR_SHARPNESS = 0.36
_POOR_VISIBLE_SCLERA = 0.2
_POOR_VESSEL_CONTENT = 0.002


@dataclass(frozen=True)
class Limits:
    """The limits on each measure of `eye.Quality`. A preset of format 1 states none, and gets these defaults.

    Attributes:
        min_found_iris_width: Below it, there is `no_eye`.
        min_found_sclera: Below it, there is `no_eye`.
        min_certainty: Below it, an eye that is large enough is `no_eye`. The value depends on the sclera network.
        min_iris_width: Below it, the eye is `too_small`.
        min_iris_share: Of the photograph's longer side. Below it, an eye that is large enough is `too_far`.
        min_visible_sclera: Below it, there is `little_sclera`.
        min_sharpness: Below it, the photograph is `blurred`.
        min_vessel_content: Below it, there are `no_vessels`, unless a mark, a small iris or one of the next three
            tells why.
        min_sharpness_without_vessels: Below it, vessels are missing because the photograph is `blurred`.
        min_brightness: Below it, the eye or its vessels are missing because it is `too_dark`.
        max_burnt_out: Above it, vessels are missing because the sclera is `burnt_out`.
    """

    min_found_iris_width: float = 4.0
    min_found_sclera: float = 0.02
    min_certainty: float = 0.0
    min_iris_width: float = 100.0
    min_iris_share: float = 0.05
    min_visible_sclera: float = 0.1
    min_sharpness: float = 0.32
    min_vessel_content: float = 0.002
    min_sharpness_without_vessels: float = 0.42
    min_brightness: float = 0.12
    max_burnt_out: float = 0.4

    def __post_init__(self) -> None:
        for name, limit in vars(self).items():
            if not (isinstance(limit, int | float) and math.isfinite(limit)):
                raise ValueError(f"the limit `{name}` must be a finite number, got {limit!r}")


def near_limit(quality: Quality) -> str:
    """Advice for a photograph that is only just usable. It is empty for a good one."""
    if quality.iris_width < POOR_IRIS_WIDTH:
        return quality.how_much_closer
    if quality.sharpness < _POOR_SHARPNESS or quality.vessel_content < _POOR_VESSEL_CONTENT:
        return "hold still and focus on the eye"
    if quality.visible_sclera < _POOR_VISIBLE_SCLERA:
        return "open the eye wide"
    return ""
