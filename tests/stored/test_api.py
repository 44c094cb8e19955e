"""Programs written against the first release still run."""

import inspect
import re
import shutil
import subprocess
import sys
from functools import reduce
from importlib import import_module
from pathlib import Path

import pytest

HERE = Path(__file__).parent
RELEASED = re.findall(r"^(sclera_keras\S*) ([\w.]+)(?:\((.*)\))?$", (HERE / "api1.txt").read_text(), re.MULTILINE)
# Helpers that no package exported and no page named, and that have since been reshaped.
INTERNAL = tuple(f"sclera_keras.{line}" for line in (HERE / "api1_internal.txt").read_text().split())


def check_calls(function, released):
    """Every call that the released parameters allowed: by position or by name, with all of them or the fewest."""
    signature = inspect.signature(function)
    plain = [parameter for parameter in released if not parameter.startswith("*")]
    positional = [parameter.strip("=") for parameter in plain if not parameter.endswith("!")]
    assert list(signature.parameters)[: len(positional)] == positional
    for wanted in (plain, [parameter for parameter in plain if "=" not in parameter]):
        signature.bind(**dict.fromkeys(parameter.strip("=!") for parameter in wanted))
    kinds = {parameter.kind for parameter in signature.parameters.values()}
    for pattern, kind in [(r"\*\w", inspect.Parameter.VAR_POSITIONAL), (r"\*\*", inspect.Parameter.VAR_KEYWORD)]:
        assert kind in kinds or not any(re.match(pattern, parameter) for parameter in released)


def test_every_released_name_is_importable_from_where_it_was_and_takes_the_same_calls():
    broken = []
    for module, name, parameters in RELEASED:
        if f"{module}:{name}".startswith(INTERNAL):
            continue
        try:
            found = reduce(getattr, name.split("."), import_module(module))
            if parameters:
                check_calls(found, parameters.split(", "))
        except (ImportError, AttributeError, AssertionError, TypeError) as error:
            broken.append(f"{module}:{name}: {error!r}")
    assert len(RELEASED) > 400 and broken == []


@pytest.mark.parametrize(
    ("page", "printed"), [("readme", r"\d\d"), ("commands", "match=True"), ("serving", "eye.jpg True")]
)
def test_each_example_of_the_first_manual_runs_as_a_program(page, printed, tmp_path):
    shutil.copy(HERE / "readings1" / "bob_0.jpg", tmp_path / "eye.jpg")
    shutil.copy(HERE / "readings1" / "bob_1.jpg", tmp_path / "other.jpg")
    example = HERE / "examples1" / f"{page}.txt"
    done = subprocess.run([sys.executable, example], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0 and re.search(printed, done.stdout), done.stderr[-2000:]
