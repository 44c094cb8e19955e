"""A served model as an `EyeReader`, through TF Serving's REST API. It never loads TensorFlow."""

import base64
import io
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import numpy as np
import requests

from sclera_keras.errors import InputError, ServerError
from sclera_keras.eye import Description, Eye
from sclera_keras.io import images
from sclera_keras.io.images import Photograph
from sclera_keras.pipeline import EyeReader
from sclera_keras.serving.answers import description_of, eye_of

DEFAULT_MODEL = "sclera"


class ServedPipeline(EyeReader):
    """`url` is the model's, such as `http://localhost:8501/v1/models/sclera`. A bare host means that model name.

    A server that says nothing for `timeout` seconds, or fails in any other way, raises ServerError.
    """

    def __init__(self, url: str, timeout: float = 30) -> None:
        try:
            parts = urlsplit(url)
            if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
                raise ValueError
        except ValueError:
            raise InputError("expected a server's URL, such as http://localhost:8501/v1/models/sclera") from None
        path = parts.path.rstrip("/").removesuffix(":predict") or f"/v1/models/{DEFAULT_MODEL}"
        self._url, self._timeout = parts._replace(path=f"{path}:predict").geturl(), timeout
        self._name = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{path}"  # without any password

    @cached_property
    def fingerprint(self) -> str:
        """Asked once, with no photograph. A model that changes afterwards is refused."""
        return self._ask("describe", b"").fingerprint

    def __call__(self, photograph: Photograph) -> Eye:
        return self._read("serving_default", photograph)

    def describe(self, photograph: Photograph) -> Description:
        return self._read("describe", photograph)

    def _read(self, signature: str, photograph: Photograph) -> Any:
        encoded = _encoded(photograph)
        expected, found = self.fingerprint, self._ask(signature, encoded)
        if found.fingerprint != expected:
            raise ServerError(f"{self._name}: its preset changed from {expected} to {found.fingerprint}")
        if found.quality.reason == "unreadable":
            name = "image" if isinstance(photograph, np.ndarray) else photograph
            raise InputError(f"{name}: the server could not decode the image")
        return found

    def _ask(self, signature: str, encoded: bytes) -> Description:
        body = {"signature_name": signature, "instances": [{"b64": base64.b64encode(encoded).decode()}]}
        try:
            # A redirect would send the photograph somewhere that the user did not name.
            response = requests.post(self._url, json=body, timeout=self._timeout, allow_redirects=False)
        except requests.Timeout:
            raise ServerError(f"{self._name}: no answer within {self._timeout:g} s") from None
        except requests.exceptions.SSLError:
            raise ServerError(f"{self._name}: no secure connection: check its certificate") from None
        except requests.RequestException:
            raise ServerError(f"{self._name}: cannot reach the server, or it broke off") from None
        try:
            answer = response.json(object_hook=lambda item: base64.b64decode(item["b64"]) if "b64" in item else item)
            if response.status_code != 200:
                raise ServerError(f"{self._name}: HTTP {response.status_code}: {str(answer['error'])[:300]}")
            (row,) = answer["predictions"]
            return description_of(row) if signature == "describe" else eye_of(row)
        except (ValueError, KeyError, TypeError):
            cause = f"HTTP {response.status_code}" if response.status_code != 200 else "an answer of another shape"
            raise ServerError(f"{self._name}: {cause}: is it a model that `export` wrote, on the REST port?") from None


def _encoded(photograph: Photograph) -> bytes:
    """A plain JPEG travels as it is. All else goes as an upright PNG, so the server sees the pixels that we would."""
    pixels = images.pixels_of(photograph)
    if not isinstance(photograph, np.ndarray):
        stored = Path(photograph).read_bytes()
        if images.is_plain_jpeg(io.BytesIO(stored)):
            return stored
    return images.encode_png(pixels)
