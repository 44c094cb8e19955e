"""A served model as an `EyeReader`, through TF Serving's REST API. It never loads TensorFlow."""

import base64
import ipaddress
import threading
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

import numpy as np
import requests

from sclera_keras.errors import InputError, ServerError, ServerUnavailable, UnreadablePhotograph
from sclera_keras.eye import Description
from sclera_keras.io import images
from sclera_keras.io.images import Rereadable
from sclera_keras.pipeline.finding import FindingReader
from sclera_keras.serving.answers import description_of, eye_of

DEFAULT_MODEL = "sclera"
_BUSY_OR_DOWN = (408, 429, 502, 503, 504)  # from TF Serving, or from a proxy before it
_AnswerT = TypeVar("_AnswerT", bound=Description)


class ServedPipeline(FindingReader):
    """Reads photographs with a model that `export` wrote and TF Serving runs.

    The finder runs here. A close-up is sent whole, and of any other picture only the eyes.

    A call raises `ServerUnavailable` if the server is down, busy or too slow, and `ServerError` if it fails otherwise.

    Args:
        url: The model's, such as `http://localhost:8501/v1/models/sclera`. A bare host means that model name.
        timeout: How many seconds a whole answer may take.

    Raises:
        InputError: `url` is no HTTP address.
    """

    def __init__(self, url: str, timeout: float = 30) -> None:
        try:
            parts = urlsplit(url)
            if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
                raise ValueError
        except ValueError:
            raise InputError("expected a server's URL, such as http://localhost:8501/v1/models/sclera") from None
        path = parts.path.rstrip("/").removesuffix(":predict") or f"/v1/models/{DEFAULT_MODEL}"
        self._url = parts._replace(path=f"{path}:predict").geturl()
        self._timeout = timeout
        # A proxy from the environment cannot reach our loopback, and would see the photographs.
        self._proxies = dict.fromkeys(("http", "https", "all"), "") if _is_loopback(parts.hostname) else None
        self._name = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{path}"  # without any password
        self._fingerprint = ""

    @property
    def fingerprint(self) -> str:
        """Asked once, with no photograph. A model that changes afterwards is refused."""
        if not self._fingerprint:  # not `cached_property`, under whose lock threads would wait out one timeout each
            self._fingerprint = self._ask("describe", b"", description_of).fingerprint
        return self._fingerprint

    def ping(self) -> None:
        self._check_preset(self._ask("describe", b"", description_of), self.fingerprint)

    def read_close_up(self, pixels: np.ndarray, pictures: bool, file: Rereadable | None = None) -> Description:
        encoded = _encoded(pixels, file)
        expected = self.fingerprint
        eye = (
            self._ask("serving_default", encoded, eye_of)
            if pictures
            else self._ask("describe", encoded, description_of)
        )
        self._check_preset(eye, expected)
        if eye.quality.reason == "unreadable":
            raise UnreadablePhotograph(
                f"{images.name_of(pixels if file is None else file)}: the server could not decode the image"
            )
        return eye

    def _check_preset(self, eye: Description, expected: str) -> None:
        if eye.fingerprint != expected:
            raise ServerError(f"{self._name}: its preset changed from {expected} to {eye.fingerprint}")

    def _ask(self, signature: str, encoded: bytes, parse: Callable[[Any], _AnswerT]) -> _AnswerT:
        response = self._post({"signature_name": signature, "instances": [{"b64": base64.b64encode(encoded).decode()}]})
        if response.status_code in _BUSY_OR_DOWN:
            raise ServerUnavailable(f"{self._name}: HTTP {response.status_code}: the server is busy or down")
        try:
            answer = response.json(object_hook=lambda item: base64.b64decode(item["b64"]) if "b64" in item else item)
            if response.status_code != 200:
                raise ServerError(f"{self._name}: HTTP {response.status_code}: {str(answer['error'])[:300]}")
            (row,) = answer["predictions"]
            return parse(row)
        except (ValueError, KeyError, TypeError):
            cause = f"HTTP {response.status_code}" if response.status_code != 200 else "an answer of another shape"
            raise ServerError(f"{self._name}: {cause}: is it a model that `export` wrote, on the REST port?") from None

    def _post(self, body: dict[str, Any]) -> requests.Response:
        answer: Future[requests.Response] = Future()

        def post() -> None:
            try:
                # A redirect would send the photograph somewhere that the user did not name.
                answer.set_result(
                    requests.post(
                        self._url, json=body, timeout=self._timeout, proxies=self._proxies, allow_redirects=False
                    )
                )
            except Exception as error:
                answer.set_exception(error)

        # On a thread, since the library's timeout starts again with each byte that arrives.
        threading.Thread(target=post, daemon=True).start()
        try:
            return answer.result(self._timeout)
        except (requests.Timeout, TimeoutError):
            message = f"{self._name}: no answer within {self._timeout:g} s"
            raise ServerUnavailable(message, code="server_timeout") from None
        except requests.exceptions.SSLError:
            raise ServerError(f"{self._name}: no secure connection: check its certificate") from None
        except requests.RequestException:
            raise ServerUnavailable(f"{self._name}: cannot reach the server, or it broke off") from None


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _encoded(pixels: np.ndarray, file: Rereadable | None) -> bytes:
    """A plain JPEG travels as it is. All else goes as an upright PNG, so the server sees the pixels that we would."""
    if file is not None and not isinstance(file, np.ndarray):
        stored = file if isinstance(file, bytes) else Path(file).read_bytes()
        if images.is_plain_jpeg(stored):
            return stored
    return images.encode_png(pixels)
