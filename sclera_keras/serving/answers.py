"""What the served model says of one photograph, as an `Eye` or a `Description`."""

import io
from collections.abc import Mapping
from typing import Any

import numpy as np

from sclera_keras.eye import Description, Eye
from sclera_keras.io import images


def description_of(row: Mapping[str, Any]) -> Description:
    """From one row of either signature's outputs."""
    return Description.from_outputs(_decoded(row))


def eye_of(row: Mapping[str, Any]) -> Eye:
    """From one row of `serving_default`'s outputs."""
    sclera, vessels = (_plane(row[f"{name}_png_bytes"]) for name in ("sclera", "vessels"))
    return Eye.from_outputs(_decoded(row), sclera=sclera > 0, vessels=vessels / np.float32(255))


def _decoded(row: Mapping[str, Any]) -> dict[str, Any]:
    texts = {name: row[name].decode() for name in ("gaze", "reason", "fingerprint") if isinstance(row[name], bytes)}
    return {**row, **texts, "pattern": _plane(row["pattern_png_bytes"])}


def _plane(png: bytes) -> np.ndarray:
    return images.read_grey(io.BytesIO(png))
