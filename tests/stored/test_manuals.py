"""What each release's manual names is still there. `tests/test_docs.py` runs its examples."""

import inspect
import re
from pkgutil import resolve_name

import pytest

from sclera_keras.cli import main
from tests.samples import STORED

every_manual = pytest.mark.parametrize("manual", sorted(STORED.glob("manuals/*.md")), ids=lambda path: path.stem)


def imported(name):
    """As `from package import name` would, where a function has the name of its module."""
    owner, _, last = name.rpartition(".")
    return getattr(resolve_name(owner), last, None) or resolve_name(name)


def takes(function, documented):
    """Whether it takes every documented call: by position or by name, with all of the arguments or the fewest."""
    parameters = re.sub(r"=(\(.*?\)|[^,]*)", "=", documented).split(", ") if documented else []
    before_star = parameters[: next((n for n, each in enumerate(parameters) if each.startswith("*")), None)]
    signature = inspect.signature(function)
    names = [name for name in signature.parameters if name != "self"]
    required = {
        name
        for name in names
        if signature.parameters[name].default is inspect.Parameter.empty
        and "VAR" not in signature.parameters[name].kind.name
    }
    return (
        names[: len(before_star)] == [each.strip("=") for each in before_star]
        and {each.strip("=*") for each in parameters} - {""} <= set(names)
        and required <= set(parameters)
    )


@every_manual
def test_every_python_name_imports_and_takes_the_documented_calls(manual):
    documented = re.findall(r"^- `(sclera_keras[\w.]+)(\(.*\))?`$", manual.read_text("utf-8"), re.MULTILINE)
    found = {name: imported(name) for name, _ in documented}
    assert len(found) > 10
    assert [name for name, call in documented if call and not takes(found[name], call[1:-1])] == []


@every_manual
def test_every_option_is_still_offered(manual):
    commands = [main]
    for command in commands:  # which grows
        commands += getattr(command, "commands", {}).values()
    offered = {name for command in commands for each in command.params for name in (*each.opts, *each.secondary_opts)}
    documented = set(re.findall(r"^- `(--.*)`$", manual.read_text("utf-8"), re.MULTILINE))
    assert len(documented) > 10
    assert documented - offered - {"--help"} == set()
