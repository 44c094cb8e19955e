"""A `Recogniser` behind HTTP, with a page to try it. It needs the `serve` extra."""

from sclera_keras.errors import require

for _module in ("fastapi", "uvicorn", "prometheus_client", "python_multipart"):
    require(_module, "serve")

from sclera_keras.service.access import Tokens  # noqa: E402
from sclera_keras.service.app import create_app  # noqa: E402
from sclera_keras.service.settings import Limits, Settings  # noqa: E402

__all__ = ["Limits", "Settings", "Tokens", "create_app"]
