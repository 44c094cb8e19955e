"""Fixtures: the default preset exported, loaded as a server loads it, and behind a stand-in server."""

import base64
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest


@pytest.fixture(scope="session")
def exported(robust, tmp_path_factory):
    from sclera_keras.serving.export import export_pipeline

    return export_pipeline(robust, tmp_path_factory.mktemp("models"))


@pytest.fixture(scope="session")
def predict(exported):
    """Runs a signature on a batch of encoded images, in one session as a server does."""
    import tensorflow as tf

    with tf.Graph().as_default():
        session = tf.compat.v1.Session()
        signatures = tf.compat.v1.saved_model.load(session, ["serve"], str(exported)).signature_def

    def predict(batch, name="serving_default"):
        wanted = {output: tensor.name for output, tensor in signatures[name].outputs.items()}
        return session.run(wanted, {signatures[name].inputs["image_bytes"].name: batch})

    yield predict
    session.close()


def as_rest_json(name, value):
    """TF Serving sends an output as base64 if its name ends in _bytes, and any other string as UTF-8."""
    if isinstance(value, bytes):
        return {"b64": base64.b64encode(value).decode()} if name.endswith("_bytes") else value.decode()
    return np.asarray(value).tolist()


@pytest.fixture
def server(stand_in, predict):
    """A loopback stand-in for TF Serving's predict API in row format. A test may replace its `answer`."""

    def answer(path, request):
        if path != "/v1/models/sclera:predict":
            return 404, {"error": f"Servable not found for request: {path}"}
        batch = [base64.b64decode(instance["b64"]) for instance in request["instances"]]
        outputs = predict(batch, request.get("signature_name", "serving_default"))
        rows = [{name: as_rest_json(name, outputs[name][row]) for name in outputs} for row in range(len(batch))]
        return 200, {"predictions": rows}

    stand_in.answer = answer
    return stand_in


@pytest.fixture
def stand_in():
    """The same with no model. A test gives it an `answer`, which takes a path and a request to a status and a body."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            status, body = stand_in.answer(self.path, json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as stand_in:
        stand_in.url = f"http://127.0.0.1:{stand_in.server_port}/v1/models/sclera"
        threading.Thread(target=stand_in.serve_forever, args=[0.02], daemon=True).start()
        yield stand_in
        stand_in.shutdown()
