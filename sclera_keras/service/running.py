"""Listening, until a signal says to finish."""

import ipaddress
import logging
import socket
from collections.abc import Callable

import uvicorn
from fastapi import FastAPI

from sclera_keras.errors import InputError

_KEEP_ALIVE = 75  # seconds: longer than a proxy's, so that the proxy always closes first
_BACKLOG = 2048


def listen(host: str, port: int) -> socket.socket:
    """Bind the address first, so that one in use is reported before the wait for a pipeline."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=_BACKLOG)
    except OSError as error:
        cause = str(error.strerror).partition(" (while")[0]
        raise InputError(f"cannot listen on {host}:{port}: {cause}: choose another --host or --port") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # which its connections inherit
    return listener


def is_loopback(listener: socket.socket) -> bool:
    """Whether only this machine can reach a `listener`."""
    return ipaddress.ip_address(listener.getsockname()[0]).is_loopback


def url_of(listener: socket.socket) -> str:
    """Where a browser on this machine finds a `listener`."""
    host, port = listener.getsockname()[:2]
    if ipaddress.ip_address(host).is_unspecified:
        host = "localhost"
    return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"


def run(app: FastAPI, listener: socket.socket, on_ready: Callable[[], None]) -> None:
    """Serve an `app` on a `listener`, and call `on_ready` once it answers.

    On SIGTERM or SIGINT it takes no more connections, finishes every request that has begun, and passes the signal on.
    """

    class Server(uvicorn.Server):
        async def startup(self, sockets: list[socket.socket] | None = None) -> None:
            await super().startup(sockets)
            on_ready()

    logging.getLogger("python_multipart").setLevel(logging.CRITICAL)  # it quotes the bytes that it cannot parse
    config = uvicorn.Config(
        app,
        log_level="warning",
        access_log=False,
        server_header=False,
        ws="none",
        backlog=_BACKLOG,
        timeout_keep_alive=_KEEP_ALIVE,
    )
    Server(config).run([listener])
