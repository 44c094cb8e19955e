"""An install from requirements-runtime.txt, which has no TensorFlow, recognises people and names what it lacks."""

import configparser
import os
import re
import subprocess
from pathlib import Path

import pytest
import requests

ROOT = Path(__file__).parents[1]
PYTHON = os.environ.get("SCLERA_KERAS_RUNTIME_PYTHON")
ONLY_IN_THE_FULL_INSTALL = {"keras", "matplotlib", "tensorflow", "tensorflow-serving-api"}


@pytest.fixture
def start(tmp_path):
    if not PYTHON:
        pytest.skip("the environment that SCLERA_KERAS_RUNTIME_PYTHON names is not installed")
    variables = {name: value for name, value in os.environ.items() if not name.startswith("SCLERA_KERAS")}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return lambda *words: subprocess.Popen([PYTHON, "-I", *map(str, words)], cwd=tmp_path, env=variables, **pipes)


@pytest.fixture
def command(start):
    def command(*words, status=0):
        process = start("-m", "sclera_keras", *words)
        printed, complaints = process.communicate()
        assert process.returncode == status, complaints
        return printed + complaints

    return command


def test_the_requirements_are_those_of_the_package_and_its_service_without_tensorflow():
    setup = configparser.ConfigParser()
    setup.read(ROOT / "setup.cfg")
    extras = setup["options.extras_require"]
    full = f"{setup['options']['install_requires']}{extras['serve']}{extras['postgres']}".split()
    runtime = re.findall(r"^[^#\n]+", (ROOT / "requirements-runtime.txt").read_text(), re.MULTILINE)
    assert set(runtime) == {each for each in full if re.split("[>~]", each)[0] not in ONLY_IN_THE_FULL_INSTALL}


def test_it_finds_segments_enrols_verifies_and_identifies(command, photographs, tmp_path):
    ann, bob = photographs / "ann", photographs / "bob"
    command("find", ann / "0.jpg", "--out", "found")
    for preset in ("robust", "segnet"):
        command("segment", ann / "0.jpg", "--out", preset, "--preset", preset)
        assert len(list((tmp_path / preset).iterdir())) == 3
    command("gallery", "create", "keyed.db", "--trait", "sclera", "--protect", "keyed", "--key", "eyes.key")
    for gallery, *key in [("plain.db",), ("keyed.db", "--key", "eyes.key")]:
        command("enroll", gallery, "ann", ann, *key)
        command("verify", gallery, "ann", ann / "1.jpg", *key)
        command("identify", gallery, bob / "1.jpg", *key, status=1)


def test_it_serves_the_demo(start):
    with start("-m", "sclera_keras", "serve", "--demo", "--port", 0) as server, requests.Session() as session:
        try:
            url, token = re.fullmatch(r"Serving at (.*)#token=(.*)\n", server.stdout.readline()).groups()
            session.trust_env = False
            session.headers["Authorization"] = f"Bearer {token}"
            sample = session.get(f"{url}v1/service", timeout=60).json()["samples"][0]
            jpeg = session.get(f"{url}samples/{sample['name']}.jpg", timeout=60).content
            assert session.post(f"{url}v1/check", files={"photographs": jpeg}, timeout=60).json()["usable"]
        finally:
            server.terminate()


def test_all_else_says_what_to_install(command, start, photographs, sbvpi):
    eye = photographs / "ann" / "0.jpg"
    for words in [
        ["export", "--out", "model"],
        ["train", "sclera", "--data", sbvpi, "--out", "mine"],
        ["benchmark", "sclera", sbvpi, "--system", "robust", "--out", "report"],
        ["segment", eye, "--out", "results", "--runtime", "tensorflow"],
        ["segment", eye, "--out", "results", "--augment", 2],
    ]:
        assert "pip install" in command(*words, status=2)
    for program in ["from sclera_keras import models", "import sclera_keras as s; s.Pipeline.from_preset().graph"]:
        assert "pip install" in start("-c", program).communicate()[1]
