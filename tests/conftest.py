import copy
import json
import os
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import settings

from sclera_keras.cli import main
from sclera_keras.datasets.synthetic import Capture, Identity, render
from sclera_keras.datasets.synthetic.dataset import write_eye
from tests.samples import FAST

pytest_plugins = ["tests.served", "tests.databases"]
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


def pytest_configure(config):
    """Workers inherit one thread each: most of their time goes to tracing, which cannot use more."""
    if config.getoption("numprocesses", None):
        os.environ.setdefault("OMP_NUM_THREADS", "1")
        os.environ.setdefault("TF_NUM_INTRAOP_THREADS", "1")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI installs each program that a test needs, so there a test that lacks one fails."""
    report = yield
    if os.environ.get("SCLERA_KERAS_REQUIRE_PROGRAMS") and report.skipped and "not installed" in str(report.longrepr):
        report.outcome, report.longrepr = "failed", str(report.longrepr)
    return report


@pytest.fixture(autouse=True)
def seeded_secrets(monkeypatch):
    rng = np.random.default_rng(0)
    monkeypatch.setattr("sclera_keras.protection.hasher.new_secret", lambda: rng.bytes(32))
    monkeypatch.setattr("sclera_keras.protection.keyed.new_secret", lambda: rng.bytes(32))


@pytest.fixture(scope="session", autouse=True)
def real_convert():
    """Converting a preset takes longer than a test's training, so only tests that ask for `converting` do it."""
    from sclera_keras.pipeline.presets import Preset

    convert = Preset.convert
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Preset, "convert", lambda preset, int8=False: None)
        yield convert


@pytest.fixture
def converting(real_convert, monkeypatch):
    monkeypatch.setattr("sclera_keras.pipeline.presets.Preset.convert", real_convert)


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("SCLERA_KERAS_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("SCLERA_KERAS_DATA does not name the folder of real photographs")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def robust():
    from sclera_keras import Pipeline

    return Pipeline.from_preset()


@pytest.fixture(scope="session")
def fast():
    from sclera_keras import Pipeline

    return Pipeline.from_preset(FAST)


@pytest.fixture(scope="session")
def segnet():
    from sclera_keras import Pipeline

    return Pipeline.from_preset("segnet")


@pytest.fixture(scope="session")
def on_tensorflow(request):
    """Gives a shipped preset's pipeline under that runtime. It shares its graph with the fixture of that name."""

    @cache
    def on_tensorflow(name):
        pipeline = copy.copy(request.getfixturevalue(name))
        pipeline._runtime = pipeline._tensorflow
        return pipeline

    return on_tensorflow


@pytest.fixture(scope="session")
def tiny_preset():
    """The folder of a preset that traces by patches, as `segnet` does, with the least of networks."""
    return Path(__file__).parent / "stored" / "format1" / "preset"


@pytest.fixture(scope="session")
def shoot():
    """Renders photograph `number` of eye `subject`, with any changes to its pose."""

    @cache
    def shoot(subject, number=0, gaze="straight", size=(900, 520), **pose):
        capture = Capture.draw(np.random.default_rng([77, subject, number]), gaze, size)
        pose = {"iris_width": size[0] / 3, "centre": (size[0] / 2, size[1] / 2)} | pose
        return render(Identity.draw(77, subject), capture.with_pose(**pose))

    return shoot


@pytest.fixture(scope="session")
def photographs(shoot, tmp_path_factory):
    """Three photographs each of eyes `ann`, `bob` and `cy`, as `<name>/<number>.jpg`."""
    folder = tmp_path_factory.mktemp("photographs")
    for subject, name in enumerate(["ann", "bob", "cy"]):
        (folder / name).mkdir()
        for number in range(3):
            (folder / name / f"{number}.jpg").write_bytes(shoot(subject, number).jpeg)
    return folder


@pytest.fixture(scope="session")
def sbvpi(tmp_path_factory):
    """Six small rendered eyes in SBVPI's layout, one photograph at each gaze."""
    folder = tmp_path_factory.mktemp("sbvpi")
    for index in range(6):
        write_eye(folder, index, seed=78, per_gaze=1, size=(640, 360))
    return folder


@pytest.fixture
def run(monkeypatch, request, on_tensorflow):
    """Runs the program in this process, sharing the shipped pipelines, since tracing one takes seconds.

    `cli/test_as_a_program.py` goes the whole way.
    """
    from sclera_keras.cli import options

    open_local = options.ReaderChoice.open_local

    def shared(choice):
        name = "fast" if str(choice.preset) == str(FAST) else choice.preset or "robust"
        is_plain = choice == options.ReaderChoice(choice.preset, runtime=choice.runtime)
        if choice.preset == "fast" or name not in ("robust", "fast", "segnet") or not is_plain:
            return open_local(choice)
        return on_tensorflow(name) if choice.runtime == "tensorflow" else request.getfixturevalue(name)

    monkeypatch.setattr(options.ReaderChoice, "open_local", shared)
    monkeypatch.setenv("SCLERA_KERAS_TRACEBACK", "1")

    def run(*arguments, status=0):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        result.json = json.loads(result.stdout) if "--json" in arguments and result.stdout else None
        return result

    return run
