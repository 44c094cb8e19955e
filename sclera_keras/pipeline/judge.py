"""A second opinion on a photograph that a preset calls usable, since networks can take marks for vessels."""

from functools import cache

import numpy as np

from sclera_keras.pipeline.lite.cascade import LiteCascade
from sclera_keras.pipeline.presets import Preset
from sclera_keras.pipeline.repeats import MAX_REPETITION, repetition
from sclera_keras.pipeline.runtimes import LiteRuntime

MAX_MARKED_SHARE = 0.04  # of the sclera. Few clean close-ups have over 0.02.


def reason_to_refuse(pixels: np.ndarray) -> str:
    """Why the default preset refuses an upright close-up, or `overlaid` if it sees any mark there; or else empty."""
    preset, runtime = _judge()
    found = LiteCascade(pixels, preset.settings, runtime.stages)
    if found.marked_share > MAX_MARKED_SHARE:
        return "overlaid"
    outputs = found.pattern_and_quality(preset.limits)
    return str(outputs["reason"]) or reason_in_pattern(outputs["pattern"])


def reason_in_pattern(pattern: np.ndarray) -> str:
    """`overlaid` if the pattern repeats, or else empty."""
    return "overlaid" if repetition(pattern) > MAX_REPETITION else ""


@cache
def _judge() -> tuple[Preset, LiteRuntime]:
    preset = Preset.load()
    return preset, LiteRuntime(preset)
