"""Programs written against the first release still run."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent


@pytest.mark.parametrize(
    ("page", "printed"), [("readme", r"\d\d"), ("commands", "match=True"), ("serving", "eye.jpg True")]
)
def test_each_example_of_the_first_manual_runs_as_a_program(page, printed, tmp_path):
    shutil.copy(HERE / "readings1" / "bob_0.jpg", tmp_path / "eye.jpg")
    shutil.copy(HERE / "readings1" / "bob_1.jpg", tmp_path / "other.jpg")
    example = HERE / "examples1" / f"{page}.txt"
    done = subprocess.run([sys.executable, example], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0 and re.search(printed, done.stdout), done.stderr[-2000:]
