import ast
import re
from pathlib import Path

import sclera_keras

PACKAGE = Path(sclera_keras.__file__).parent
ARCHITECTURE = Path(__file__).parents[1] / "docs" / "architecture.md"


def documented_parts():
    """The first column of the manual's table, from the top down."""
    section = ARCHITECTURE.read_text("utf-8").split("## The layout")[1].split("\n## ")[0]
    cells = re.findall(r"^\| (`.*?) \|", section, re.MULTILINE)
    return [name for cell in cells for name in re.findall(r"`(\w+)(?:/|\.py)`", cell)]


def imports():
    """Each part of the package with each dotted name that it imports, inside functions too."""
    for file in set(PACKAGE.rglob("*.py")) - {PACKAGE / "__init__.py", PACKAGE / "__main__.py"}:
        part = file.relative_to(PACKAGE).with_suffix("").parts[0]
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                start = node.module.split(".") if isinstance(node, ast.ImportFrom) else []
                yield from ((part, [*start, *alias.name.split(".")]) for alias in node.names)


def importers(library):
    return {part for part, name in imports() if name[0] == library}


def test_the_manual_lists_every_part():
    parts = {file.relative_to(PACKAGE).with_suffix("").parts[0] for file in PACKAGE.rglob("*.py")}
    assert sorted(documented_parts()) == sorted(parts - {"__init__", "__main__"})


def test_imports_point_down_the_manuals_table():
    depths = {part: depth for depth, part in enumerate([*documented_parts(), "__version__"])}
    edges = {(part, name[1]) for part, name in imports() if name[0] == "sclera_keras" and name[1] != part}
    assert ("cli", "recogniser") in edges
    assert [(upper, lower) for upper, lower in edges if depths[upper] >= depths[lower]] == []


def test_libraries_stay_where_they_belong():
    assert importers("PIL") == {"io"} and importers("click") == {"cli"} and importers("sqlite3") == {"recogniser"}
    assert importers("matplotlib") == {"benchmarking"}
    assert importers("tensorflow") == {"cli", "serving", "training", "pipeline"}
    assert not importers("pickle") and not importers("experiments")


def test_every_public_name_is_there_and_documented():
    assert all(getattr(sclera_keras, name).__doc__ for name in sclera_keras.__all__)
