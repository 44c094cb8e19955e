"""The commands and examples of each page, run in order among the files that they name."""

import argparse
import json
import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import keras
import pytest

from experiments import api_page
from experiments.service_process import TOKENS, serving
from sclera_keras import Pipeline
from sclera_keras.cli import main
from sclera_keras.datasets.synthetic.dataset import write_eye
from sclera_keras.datasets.synthetic.spectra import write_periocular_eye

ROOT = Path(__file__).parents[1]
PAGES = [
    *sorted(ROOT.glob("*.md")),
    *sorted(ROOT.glob("docs/*.md")),
    ROOT / "experiments" / "README.md",
    *sorted(ROOT.glob("weights/*/README.md")),
]
SETTING_UP = ("python3 -m venv", ".venv/bin/pip", "pip install", "docker ", "export PGPASSWORD")
SERVICE = "http://127.0.0.1:8000"
URL = "http://localhost:8501/v1/models/sclera"
GRPC = "localhost:8500"
DATABASE = "postgresql://sclera@localhost/eyes"
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())


def examples_to_run():
    """Today's pages, and each released page that has a step which no page before it takes in the same order."""
    texts = {page.relative_to(ROOT).as_posix(): page.read_text("utf-8") for page in PAGES}
    for manual in sorted(ROOT.glob("tests/stored/manuals/*.md"), reverse=True):
        for section in manual.read_text("utf-8").split("\n## ")[1:]:
            section = re.sub(r'(?<=--system )fast|(?<=")fast(?=")', "robust", section)  # the changelog's step
            if not any(is_among(steps_in(section), iter(steps_in(text))) for text in texts.values()):
                texts[f"{manual.stem}/{section.split()[0]}"] = section
    return [pytest.param(text, id=name) for name, text in texts.items() if steps_in(text)]


def steps_in(text):
    """Each line of a shell block, and each Python block, after its language."""
    blocks = re.findall(r"```(sh|python)\n(.*?)```", text, re.DOTALL)
    return [(kind, step) for kind, block in blocks for step in (block.splitlines() if kind == "sh" else [block])]


def is_among(steps, remaining):
    return all(step in remaining for step in steps)


class Parsed(Exception):
    pass


def check_options(module, arguments, monkeypatch):
    """An experiment takes minutes or hours, so it is stopped once it has accepted its options."""
    parse = argparse.ArgumentParser.parse_args

    def parse_and_stop(parser, given=None):
        raise Parsed(parse(parser, given))

    with monkeypatch.context() as patch, pytest.raises(Parsed):
        patch.setattr(argparse.ArgumentParser, "parse_args", parse_and_stop)
        patch.setattr(sys, "argv", [module, *arguments])
        path = ROOT / module.replace(".", "/")
        runpy.run_path(str(path / "__main__.py" if path.is_dir() else path.with_suffix(".py")), run_name="__main__")


@pytest.fixture(scope="module")
def files(photographs, sbvpi, shoot, tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    shutil.copytree(photographs, folder / "photographs")
    for subject in "123":
        shutil.copytree(sbvpi / subject, folder / "SBVPI" / subject, ignore=shutil.ignore_patterns("*R_*", "*_[lu]_*"))
    write_eye(folder / "SBVPI", 6, seed=78, per_gaze=1, size=(640, 360), gazes=["right", "straight"])
    for number, name in enumerate(["eye.jpg", "other.jpg"]):
        shutil.copy(photographs / "ann" / f"{number}.jpg", folder / name)
    for subject in range(24):
        (folder / "strangers" / str(subject)).mkdir(parents=True)
        (folder / "strangers" / str(subject) / "0.jpg").write_bytes(shoot(100 + subject, size=(540, 310)).jpeg)
    keras.Sequential([keras.Input((48, 64, 3)), keras.layers.Dense(1, "sigmoid")]).save(folder / "mine.keras")
    for index in range(6):
        write_periocular_eye(folder / "periocular", index, seed=83, count=3, size=(120, 110))
    return folder


@pytest.fixture
def database(postgres):
    return postgres.new_database()


@pytest.mark.parametrize("text", examples_to_run())
def test_commands_and_examples_run(text, files, run, robust, request, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "here"))
    service, servers = SERVICE, ExitStack()
    request.addfinalizer(servers.close)
    for language, block in re.findall(r"```(sh|python)\n(.*?)```", text, re.DOTALL):
        block = block.replace(SERVICE, service)
        if language == "python":
            block = block.replace(GRPC, request.getfixturevalue("grpc_server")) if GRPC in block else block
            with monkeypatch.context() as patch:
                patch.setattr(Pipeline, "from_preset", lambda name="robust": request.getfixturevalue(name))
                exec(block, {"__name__": "example"})
            continue
        for line in block.splitlines():
            line = line.replace(URL, request.getfixturevalue("server").url) if URL in line else line
            line = line.replace(DATABASE, request.getfixturevalue("database")) if DATABASE in line else line
            words = shlex.split(line)
            if words[:2] == ["sclera-keras", "serve"]:
                tokens = {name: os.environ[name] for name in TOKENS if name in os.environ}
                service = servers.enter_context(serving(*words[2:], log=tmp_path / "log", variables=tokens)).url
            elif line.startswith("export SCLERA_KERAS_"):
                name = words[1].partition("=")[0]
                monkeypatch.setenv(name, TOKENS[name])
            elif service in line:
                answer = subprocess.check_output(f"{line} --fail --noproxy 127.0.0.1", shell=True, text=True)
                shown = map(json.loads, re.findall(r"```json\n(.*?)```", text, re.DOTALL))
                assert '"enrolled":1' in answer or any(each.items() <= json.loads(answer).items() for each in shown)
            elif words[0] == "sclera-keras":
                run(*words[1:], *(["--steps", 1] if words[1] == "train" else []))
            elif words[:2] == ["python", "-m"]:
                check_options(words[2], words[3:], monkeypatch)
            elif "curl" in words:
                assert not shutil.which("curl") or b'"usable": true' in subprocess.check_output(line, shell=True)
            else:
                assert line.startswith(SETTING_UP), line


@every_page
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text("utf-8").lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]


def test_ci_runs_the_readmes_test_command():
    (command,) = re.findall(r"\.venv/bin/(pytest.*)", (ROOT / "README.md").read_text("utf-8"))
    assert (ROOT / ".ci" / "run").read_text().splitlines()[-1] == command


def test_the_python_reference_is_that_of_the_docstrings():
    assert api_page.PAGE.read_text("utf-8") == api_page.page(), "run python -m experiments.api_page"


def test_the_command_reference_names_every_command():
    page = (ROOT / "docs" / "commands.md").read_text("utf-8")
    for name, command in main.commands.items():
        for last in getattr(command, "commands", [name]):
            assert re.search(rf"^\| `{name}\b[^|]*" + (rf"\b{last}\b" if last != name else ""), page, re.MULTILINE), (
                last
            )
