"""Turning a served model's outputs for one photograph into an `Eye` or a `Description`."""

import io
from collections.abc import Mapping
from typing import Any

import numpy as np

from sclera_keras.eye import Description, Eye
from sclera_keras.io import images

# One photograph's outputs, by name: arrays and bytes from a SavedModel, or lists and text from the REST API.
Row = Mapping[str, Any]

TURNED = "turned"  # the reason for an eye that is not upright, and has no other fault
_TEXT_OUTPUTS = ("gaze", "reason", "fingerprint")


def description_of(row: Row) -> Description:
    """Read the outputs of either signature. PNG files are bytes, not base64. A missing output raises `KeyError`."""
    return Description.from_outputs(_decode_outputs(row))


def eye_of(row: Row) -> Eye:
    """As `description_of`, with the full-size pictures of `serving_default`."""
    sclera = _decode_png(row["sclera_png_bytes"]) > 0
    vessels = _decode_png(row["vessels_png_bytes"]) / np.float32(255)
    return Eye.from_outputs(_decode_outputs(row), sclera=sclera, vessels=vessels)


def _decode_outputs(row: Row) -> Row:
    outputs = dict(row)
    for name in _TEXT_OUTPUTS:
        if isinstance(row[name], bytes):
            outputs[name] = row[name].decode()
    if outputs["reason"] == TURNED:  # here the finder decides which way is up, as it does for a local pipeline
        outputs["reason"] = ""
    outputs["descriptor"] = np.asarray(row["descriptor"], np.float32)
    outputs["pattern"] = _decode_png(row["pattern_png_bytes"])
    return outputs


def _decode_png(png: bytes) -> np.ndarray:
    return images.read_grey(io.BytesIO(png))
