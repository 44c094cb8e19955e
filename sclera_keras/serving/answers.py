"""What the served model says of one photograph, as an `Eye` or a `Description`."""

import io
from collections.abc import Mapping
from typing import Any

import numpy as np

from sclera_keras.eye import Description, Eye
from sclera_keras.io import images

# One photograph's outputs, by name: arrays and bytes from a SavedModel, or lists and text from the REST API.
Row = Mapping[str, Any]

_TEXT_OUTPUTS = ("gaze", "reason", "fingerprint")


def description_of(row: Row) -> Description:
    """Read the answer of either signature, without its full-size pictures.

    Args:
        row: One photograph's outputs, with no batch dimension. PNG files are bytes, no longer base64.

    Returns:
        What `Pipeline.describe` gives for that photograph.

    Raises:
        KeyError: An output is missing.
        InputError: A picture is no PNG file.
    """
    return Description.from_outputs(_decode_outputs(row))


def eye_of(row: Row) -> Eye:
    """Read the answer of `serving_default`.

    Args:
        row: As for `description_of`.

    Returns:
        What a `Pipeline` gives for that photograph.

    Raises:
        KeyError: An output is missing.
        InputError: A picture is no PNG file.
    """
    sclera = _decode_png(row["sclera_png_bytes"]) > 0
    vessels = _decode_png(row["vessels_png_bytes"]) / np.float32(255)
    return Eye.from_outputs(_decode_outputs(row), sclera=sclera, vessels=vessels)


def _decode_outputs(row: Row) -> Row:
    outputs = dict(row)
    for name in _TEXT_OUTPUTS:
        if isinstance(row[name], bytes):
            outputs[name] = row[name].decode()
    outputs["descriptor"] = np.asarray(row["descriptor"], np.float32)
    outputs["pattern"] = _decode_png(row["pattern_png_bytes"])
    return outputs


def _decode_png(png: bytes) -> np.ndarray:
    return images.read_grey(io.BytesIO(png))
