import ast
from pathlib import Path

import sclera_keras

# From the top down. A module imports from its own part, and from the lines below its own.
LAYERS = [
    {"__main__"},
    {"cli"},
    {"serving"},
    {"evaluation"},
    {"training"},
    {"pipeline", "gallery"},
    {"graph", "methods"},
    {"presets", "prediction"},
    {"segmentation"},
    {"recognition"},
    {"protection"},
    {"models"},
    {"datasets", "synthetic"},
    {"images", "image_ops", "tables"},
    {"eye", "metrics", "thresholds", "parallel", "files"},
    {"errors", "__version__"},
]
DEPTHS = {part: depth for depth, parts in enumerate(LAYERS) for part in parts}
PACKAGE = Path(sclera_keras.__file__).parent


def imports():
    """Each part of the package with each dotted name that it imports, inside functions too."""
    for file in set(PACKAGE.rglob("*.py")) - {PACKAGE / "__init__.py"}:
        part = file.relative_to(PACKAGE).with_suffix("").parts[0]
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                start = node.module.split(".") if isinstance(node, ast.ImportFrom) else []
                yield from ((part, [*start, *alias.name.split(".")]) for alias in node.names)


def importers(library):
    return {part for part, name in imports() if name[0] == library}


def test_imports_point_down():
    edges = {(part, name[1]) for part, name in imports() if name[0] == "sclera_keras" and name[1] != part}
    assert ("cli", "gallery") in edges
    assert [(upper, lower) for upper, lower in edges if DEPTHS[upper] >= DEPTHS[lower]] == []


def test_libraries_stay_where_they_belong():
    assert importers("PIL") == {"images"} and importers("click") == {"cli"} and importers("sqlite3") == {"gallery"}
    assert importers("tensorflow").isdisjoint({"models", "protection", "evaluation", "gallery", "datasets", "metrics"})
    assert not importers("pickle") and not importers("experiments")


def test_every_public_name_is_there_and_documented():
    assert all(getattr(sclera_keras, name).__doc__ for name in sclera_keras.__all__)
