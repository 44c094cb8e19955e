"""The manual's block, in a real nginx on loopback."""

import re
import shutil
import socket
import ssl
import subprocess
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest

from experiments.service_process import VERIFY_TOKEN

MANUAL = Path(__file__).parents[2] / "docs" / "deployment.md"
NGINX = shutil.which("nginx") or shutil.which("/usr/sbin/nginx")
CERTIFY = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout door.key -out door.crt"
FOR_LOOPBACK = "-subj /CN=door -addext subjectAltName=IP:127.0.0.1"


@contextmanager
def nginx(folder, ports, wait_until):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    block = re.search(r"```nginx\n(.*?)```", MANUAL.read_text("utf-8"), re.DOTALL)[1]
    changes = {"listen 443": f"listen 127.0.0.1:{port}", ":8001;": f":{ports[0]};", ":8002;": f":{ports[1]};"}
    for old, new in changes.items():
        assert block.count(old) == 1
        block = block.replace(old, new)
    paths = "".join(f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (folder / "nginx.conf").write_text(
        f"daemon off; master_process off; pid nginx.pid; events {{}} http {{ access_log off; {paths} {block} }}"
    )
    subprocess.run(f"{CERTIFY} {FOR_LOOPBACK}".split(), cwd=folder, check=True, capture_output=True)
    trusted = ssl.create_default_context(cafile=folder / "door.crt")
    with subprocess.Popen([NGINX, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as process:
        try:
            wait_until(lambda: (folder / "nginx.pid").exists() or process.poll() is not None)
            with httpx.Client(base_url=f"https://127.0.0.1:{port}", verify=trusted, trust_env=False, timeout=60) as web:
                yield web
        finally:
            process.terminate()


@pytest.mark.skipif(not NGINX or not shutil.which("openssl"), reason="nginx or openssl is not installed")
def test_uploads_that_are_refused_early_get_their_status_and_shut_nobody_out(live, serve, eyes, tmp_path, wait_until):
    twin = serve()

    def upload(token, content):
        # nginx closes a connection whose upload it cut short, and a client that reuses it can get there first.
        headers = {"Authorization": f"Bearer {token}", "Connection": "close"}
        return web.post("/v1/verify?id=ann", headers=headers, files={"photographs": content})

    with nginx(tmp_path, [live.port, twin.port], wait_until) as web:
        assert [upload("wrong", bytes(8_000_000)).status_code for _ in range(12)] == [401] * 12
        assert upload(VERIFY_TOKEN, bytes(65_000_000)).status_code == 413
        assert upload(VERIFY_TOKEN, eyes["ann"][2].read_bytes()).json()["match"]
        twin.stop()
        assert [web.get("/healthz").status_code for _ in range(4)] == [200] * 4
