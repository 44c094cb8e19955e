"""Fixtures: the default preset exported, loaded as a server loads it, and behind a stand-in server."""

import base64
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest


@pytest.fixture(scope="session")
def exported(robust, tmp_path_factory):
    from sclera_keras.serving.export import export_pipeline

    return export_pipeline(robust, tmp_path_factory.mktemp("models"))


@pytest.fixture(scope="session")
def predict(exported):
    """Runs a signature on a batch of encoded images and any other inputs, in one session as a server does."""
    import tensorflow as tf

    with tf.Graph().as_default():
        session = tf.compat.v1.Session()
        signatures = tf.compat.v1.saved_model.load(session, ["serve"], str(exported)).signature_def

    def predict(image_bytes, name="serving_default", **inputs):
        feeds = {
            signatures[name].inputs[key].name: batch for key, batch in (inputs | {"image_bytes": image_bytes}).items()
        }
        wanted = {output: tensor.name for output, tensor in signatures[name].outputs.items()}
        return session.run(wanted, feeds)

    yield predict
    session.close()


def as_rest_json(name, value):
    """TF Serving sends an output as base64 if its name ends in _bytes, and any other string as UTF-8."""
    if isinstance(value, bytes):
        return {"b64": base64.b64encode(value).decode()} if name.endswith("_bytes") else value.decode()
    return np.asarray(value).tolist()


def from_rest_json(value):
    return base64.b64decode(value["b64"]) if isinstance(value, dict) else value.encode()


@pytest.fixture
def grpc_server(predict):
    """The address of a loopback server of TF Serving's gRPC predict API, built on its own stubs."""
    import grpc
    import tensorflow as tf
    from tensorflow_serving.apis import predict_pb2, prediction_service_pb2_grpc

    class Service(prediction_service_pb2_grpc.PredictionServiceServicer):
        def Predict(self, request, context):
            if request.model_spec.name != "sclera":
                context.abort(grpc.StatusCode.NOT_FOUND, "Servable not found for request")
            inputs = {name: tf.make_ndarray(tensor) for name, tensor in request.inputs.items()}
            outputs = predict(name=request.model_spec.signature_name or "serving_default", **inputs)
            response = predict_pb2.PredictResponse()
            for name, batch in outputs.items():
                response.outputs[name].CopyFrom(tf.make_tensor_proto(batch))
            return response

    with ThreadPoolExecutor(1) as pool:
        server = grpc.server(pool)
        prediction_service_pb2_grpc.add_PredictionServiceServicer_to_server(Service(), server)
        port = server.add_insecure_port("127.0.0.1:0")
        server.start()
        yield f"127.0.0.1:{port}"
        server.stop(None).wait()


@pytest.fixture
def server(stand_in, predict):
    """A loopback stand-in for TF Serving's predict API in row format. A test may replace its `answer`."""

    def answer(path, request):
        if path != "/v1/models/sclera:predict":
            return 404, {"error": f"Servable not found for request: {path}"}
        batch = [{"image_bytes": instance} if "b64" in instance else instance for instance in request["instances"]]
        inputs = {name: [from_rest_json(instance[name]) for instance in batch] for name in batch[0]}
        outputs = predict(name=request.get("signature_name", "serving_default"), **inputs)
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
