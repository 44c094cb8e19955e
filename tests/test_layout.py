import ast
import re
from graphlib import TopologicalSorter
from pathlib import Path

import sclera_keras

PACKAGE = Path(sclera_keras.__file__).parent
ARCHITECTURE = (Path(__file__).parents[1] / "docs" / "architecture.md").read_text("utf-8")
FILES = {
    file.relative_to(PACKAGE).with_suffix("").as_posix().removesuffix("/__init__"): file
    for file in PACKAGE.rglob("*.py")
    if file.parent != PACKAGE or not file.stem.startswith("__")
}


def documented_parts():
    """The first column of the manual's table, from the top down."""
    section = ARCHITECTURE.split("## The layout")[1].split("\n## ")[0]
    cells = re.findall(r"^\| (`.*?) \|", section, re.MULTILINE)
    return [name for cell in cells for name in re.findall(r"`(\w+)(?:/|\.py)`", cell)]


def imported_by(node, for_types):
    """Each dotted name, as a list, inside functions too."""
    if isinstance(node, ast.Import | ast.ImportFrom):
        start = node.module.split(".") if isinstance(node, ast.ImportFrom) else []
        yield from ([*start, *alias.name.split(".")] for alias in node.names)
    elif for_types or not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from imported_by(child, for_types)


def imports(for_types=True):
    return [
        (name, each) for name, file in FILES.items() for each in imported_by(ast.parse(file.read_bytes()), for_types)
    ]


def part_of(name):
    return name.partition("/")[0]


def test_the_manual_lists_every_part():
    assert sorted(documented_parts()) == sorted(set(map(part_of, FILES)))


def test_the_manuals_way_of_one_photograph_names_files_that_exist():
    places = re.findall(r"`(\w+/[\w/.]*)`", ARCHITECTURE.split("## Words")[0])
    assert len(places) > 7
    assert [place for place in places if not (PACKAGE / place).exists()] == []


def test_imports_point_down_the_manuals_table():
    depths = {part: depth for depth, part in enumerate([*documented_parts(), "__version__"])}
    edges = {(part_of(file), name[1]) for file, name in imports() if name[0] == "sclera_keras"}
    assert ("cli", "recogniser") in edges
    assert [(upper, lower) for upper, lower in edges if depths[upper] > depths[lower]] == []


def test_no_files_import_each_other_in_a_circle():
    graph = TopologicalSorter()
    for file, name in imports(for_types=False):
        paths = ["/".join(name[1:end]) for end in range(len(name), 1, -1)] if name[0] == "sclera_keras" else []
        graph.add(file, *[path for path in paths if path in FILES][:1])
    order = list(graph.static_order())  # raises for a circle, and names it
    assert order.index("errors") < order.index("recogniser/recogniser")


def test_libraries_stay_where_they_belong():
    everything = imports()

    def importers(library, depth=1):
        return {"/".join(file.split("/")[:depth]) for file, name in everything if name[0] == library}

    assert importers("PIL") == {"io"}
    assert importers("click") == {"cli"}
    assert importers("sqlite3", depth=3) == {"recogniser/gallery/stores"}
    assert importers("matplotlib") == {"benchmarking"}
    assert importers("tensorflow") == {"cli", "serving", "training", "pipeline"}
    assert {each for each in importers("tensorflow", depth=2) if part_of(each) == "pipeline"} == {"pipeline/graph"}
    assert not importers("pickle")
    assert not importers("experiments")


def test_every_public_name_is_there_and_documented():
    assert all(getattr(sclera_keras, name).__doc__ for name in sclera_keras.__all__)
