import base64
import json
import threading
import time
from contextlib import ExitStack
from pathlib import Path

import httpx
import pytest
import uvicorn

from experiments.service_process import ADMIN_TOKEN, VERIFY_TOKEN
from sclera_keras import Recogniser
from sclera_keras.recogniser.gallery.tokens import NamedTokens
from sclera_keras.service import Settings, Tokens, create_app, running


class Caller(httpx.Client):
    def __init__(self, url, token=None):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        super().__init__(base_url=url, headers=headers, timeout=120, trust_env=False)
        self.token = token

    def send_files(self, route, *files, **fields):
        parts = [(file.name, file.read_bytes()) if isinstance(file, Path) else ("upload.jpg", file) for file in files]
        return self.post(f"/v1/{route}", data=fields, files=[("photographs", part) for part in parts])

    def send_json(self, route, *files, **fields):
        texts = [base64.b64encode(file.read_bytes() if isinstance(file, Path) else file).decode() for file in files]
        return self.post(f"/v1/{route}", json={"photographs": texts, **fields})


class Live:
    """The service on a real socket, in this process, so that it shares the tests' pipeline."""

    def __init__(self, recogniser, settings):
        self.recogniser, self.settings = recogniser, settings
        self.port = 0
        self.start()
        self.url = f"http://127.0.0.1:{self.port}"
        self.clients = ExitStack()
        self.admin, self.door, self.nobody = map(self.holder_of, (ADMIN_TOKEN, VERIFY_TOKEN, None))

    def holder_of(self, token):
        return self.clients.enter_context(Caller(self.url, token))

    def device(self, role, name=None):
        """A caller with a new named token."""
        return self.holder_of(NamedTokens(self.recogniser.gallery).add(name or role, role))

    def start(self):
        self.app = create_app(self.recogniser, self.settings)
        listener = running.listen("127.0.0.1", self.port)
        self.port = listener.getsockname()[1]
        self._server = uvicorn.Server(uvicorn.Config(self.app, log_config=None, timeout_graceful_shutdown=5))
        self._thread = threading.Thread(target=self._server.run, args=[[listener]], daemon=True)
        self._thread.start()
        wait_until(lambda: self._server.started)

    def stop(self):
        self._server.should_exit = True
        self._thread.join()

    def audit(self):
        return [json.loads(line) for line in self.settings.audit_log.read_text().splitlines()]


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.fixture(name="wait_until")
def waiting():
    return wait_until


@pytest.fixture
def caller():
    with ExitStack() as stack:
        yield lambda url, token=None: stack.enter_context(Caller(url, token))


@pytest.fixture
def serve(robust, tmp_path):
    """Starts a service, on a new gallery unless it is given a gallery or a recogniser."""
    with ExitStack() as stack:

        def serve(gallery=tmp_path / "people.db", **changes):
            is_open = isinstance(gallery, Recogniser)
            recogniser = gallery if is_open else Recogniser(gallery, open_pipeline=lambda preset: robust)
            live = Live(
                recogniser, Settings(Tokens(ADMIN_TOKEN, VERIFY_TOKEN), audit_log=tmp_path / "audit", **changes)
            )
            stack.callback(live.stop)
            stack.enter_context(live.clients)
            return live

        yield serve


@pytest.fixture
def eyes(photographs):
    """Each person's three files."""
    return {folder.name: sorted(folder.iterdir()) for folder in photographs.iterdir()}


@pytest.fixture
def live(serve, eyes):
    """With `ann` enrolled from her first two."""
    live = serve()
    live.recogniser.enroll("ann", *eyes["ann"][:2])
    return live


@pytest.fixture(scope="session")
def dark(shoot):
    from sclera_keras.io.images import encode_jpeg

    return encode_jpeg(shoot(0).image // 40, 90)
