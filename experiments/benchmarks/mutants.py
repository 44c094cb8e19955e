"""Mutation testing: which one-line faults do the tests fail to notice?

    python -m experiments.benchmarks.mutants sclera_keras/metrics/thresholds.py --tests tests/test_thresholds.py

Run it from the project's folder, and name the quickest tests first. No file is edited: each mutant is served by an
import hook in a forked process, so a test that starts another Python does not see it.
"""

import argparse
import ast
import copy
import gc
import os
import random
import resource
import signal
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType

import pytest

PROJECT_PACKAGES = ("sclera_keras", "experiments", "tests")
MAX_MEMORY = 8 * 2**30  # bytes; a wrong size must not exhaust the machine
FLOAT_FACTOR = 1.5  # whole numbers grow by 1 instead

OPERATORS: dict[type, tuple[type, ...]] = {
    ast.Add: (ast.Sub,),
    ast.Sub: (ast.Add,),
    ast.Mult: (ast.Div,),
    ast.Div: (ast.Mult,),
    ast.FloorDiv: (ast.Mult,),
    ast.Mod: (ast.FloorDiv,),
    ast.Pow: (ast.Mult,),
    ast.BitAnd: (ast.BitOr,),
    ast.BitOr: (ast.BitAnd,),
    ast.LShift: (ast.RShift,),
    ast.RShift: (ast.LShift,),
    ast.And: (ast.Or,),
    ast.Or: (ast.And,),
    ast.Lt: (ast.LtE, ast.GtE),
    ast.LtE: (ast.Lt, ast.Gt),
    ast.Gt: (ast.GtE, ast.LtE),
    ast.GtE: (ast.Gt, ast.Lt),
    ast.Eq: (ast.NotEq,),
    ast.NotEq: (ast.Eq,),
    ast.Is: (ast.IsNot,),
    ast.IsNot: (ast.Is,),
    ast.In: (ast.NotIn,),
    ast.NotIn: (ast.In,),
}
_PAIRS = {"min": "max", "minimum": "maximum", "argmin": "argmax", "reduce_min": "reduce_max", "any": "all"}
OPPOSITES = _PAIRS | {second: first for first, second in _PAIRS.items()}


@dataclass(frozen=True)
class Mutant:
    """A source file with one node of its syntax tree replaced."""

    path: Path
    tree: ast.Module
    original: ast.expr | ast.stmt
    replacement: ast.AST

    def __str__(self) -> str:
        before, after = (ast.unparse(node)[:90] for node in (self.original, self.replacement))
        return f"{self.path}:{self.original.lineno}:{self.original.col_offset + 1}: {before}  ->  {after}"

    def code(self) -> CodeType:
        """The mutated module, compiled."""
        # The memo makes the copy take the replacement wherever it meets the original.
        tree = copy.deepcopy(self.tree, {id(self.original): self.replacement})
        return compile(ast.fix_missing_locations(tree), self.path.resolve(), "exec")


def mutants_of(path: Path) -> list[Mutant]:
    """Every mutant of one source file, from its top to its bottom."""
    tree = ast.parse(path.read_text(encoding="utf-8"))
    return [
        Mutant(path, tree, node, ast.copy_location(replacement, node))
        for node in _working_nodes(tree)
        for replacement in _replacements(node)
    ]


def _working_nodes(parent: ast.AST) -> Iterator[ast.expr | ast.stmt]:
    """All but type annotations and the text of messages."""
    annotations = (getattr(parent, "annotation", None), getattr(parent, "returns", None))
    for node in ast.iter_child_nodes(parent):
        if node in annotations or isinstance(node, ast.JoinedStr):
            continue
        if isinstance(node, ast.expr | ast.stmt):
            yield node
        yield from _working_nodes(node)


def _replacements(node: ast.AST) -> Iterator[ast.AST]:
    match node:
        case ast.Constant(value=bool(value)):
            yield ast.Constant(not value)
        case ast.Constant(value=int(value)):
            yield ast.Constant(value + 1)
        case ast.Constant(value=float(value)):
            yield ast.Constant(value * FLOAT_FACTOR or 1.0)
        case ast.UnaryOp(op=ast.Not() | ast.USub() | ast.Invert()):
            yield copy.copy(node.operand)
        case ast.BinOp() | ast.BoolOp() | ast.AugAssign():
            for operator in OPERATORS.get(type(node.op), ()):
                yield _changed(node, op=operator())
        case ast.Compare():
            for index, comparison in enumerate(node.ops):
                for operator in OPERATORS[type(comparison)]:
                    yield _changed(node, ops=[*node.ops[:index], operator(), *node.ops[index + 1 :]])
        case ast.Name(id=name, ctx=ast.Load()) if name in OPPOSITES:
            yield _changed(node, id=OPPOSITES[name])
        case ast.Attribute(attr=name, ctx=ast.Load()) if name in OPPOSITES:
            yield _changed(node, attr=OPPOSITES[name])

    # Dropping the assignment of a plain name would only give a NameError, which any test notices.
    match node:
        case ast.Expr(value=ast.Call()) | ast.Assign(targets=[ast.Attribute() | ast.Subscript()]):
            yield ast.Pass()
        case ast.AugAssign() | ast.Raise() | ast.Break() | ast.Continue() | ast.Delete() | ast.Return(value=None):
            yield ast.Pass()


def _changed(node: ast.AST, **fields: object) -> ast.AST:
    changed = copy.copy(node)
    vars(changed).update(fields)
    return changed


class MutantImporter(SourceFileLoader):
    """Imports a mutant in place of its file, and caches no bytecode of it."""

    def __init__(self, mutant: Mutant) -> None:
        self.mutant = mutant
        self.path = str(mutant.path.resolve())

    def find_spec(self, fullname: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(fullname, path)
        if spec is None or spec.origin is None or os.path.realpath(spec.origin) != self.path:
            return None
        self.name = fullname
        spec.loader = self
        return spec

    def get_code(self, fullname: str) -> CodeType:
        return self.mutant.code()


def run_tests(arguments: Sequence[str], mutant: Mutant | None = None, timeout: int = 0) -> tuple[int, list[str]]:
    """Run pytest in a forked process, up to the first failure.

    Args:
        arguments: For pytest.
        mutant: The fault to put in. With one, pytest prints nothing.
        timeout: In seconds, or 0 for none.

    Returns:
        The exit status, or minus the signal that ended the run; and the names of the modules that were imported.
    """
    sys.stdout.flush()
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as imported:
        child = os.fork()
        if child == 0:
            status = 1
            try:
                signal.alarm(timeout)
                status = _run_pytest([f"--basetemp={folder}", *arguments], mutant)
                print(*sys.modules, file=imported, flush=True)
                sys.stdout.flush()
            finally:
                os._exit(status)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        imported.seek(0)
        return status, imported.read().split()


def _run_pytest(arguments: list[str], mutant: Mutant | None) -> int:
    resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY, MAX_MEMORY))
    if mutant is not None:
        from hypothesis import Phase, settings

        # The test suite's profile inherits this. Shrinking a failure takes far longer than finding it.
        settings.register_profile("mutants", phases=[Phase.explicit, Phase.generate], report_multiple_bugs=False)
        settings.load_profile("mutants")
        sys.meta_path.insert(0, MutantImporter(mutant))
        arguments = [*arguments, "--tb=no", "--assert=plain"]
        nowhere = os.open(os.devnull, os.O_WRONLY)
        os.dup2(nowhere, sys.stdout.fileno())
        os.dup2(nowhere, sys.stderr.fileno())
    return pytest.main(["-x", "-q", "-p", "no:cacheprovider", *arguments])


def preload(modules: Sequence[str]) -> None:
    """Import the libraries among `modules`, so that no fork has to. The project's own must stay out."""
    for name in modules:
        if name.partition(".")[0] not in PROJECT_PACKAGES:
            with suppress(Exception):  # some entries of sys.modules are aliases that cannot be imported
                import_module(name)
    gc.freeze()  # or each fork's collector walks, and so copies, all of their objects


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter, allow_abbrev=False
    )
    parser.add_argument("sources", nargs="+", type=Path, help="files or folders to mutate")
    parser.add_argument("--tests", nargs="+", required=True, help="paths, then any options for pytest")
    parser.add_argument("--sample", type=int, help="try so many mutants, drawn at random")
    parser.add_argument("--seed", type=int, default=0)
    options, pytest_options = parser.parse_known_args()
    arguments = [*options.tests, *pytest_options]

    paths = [path for source in options.sources for path in (sorted(source.rglob("*.py")) or [source])]
    mutants = [mutant for path in paths for mutant in mutants_of(path)]
    if not mutants:
        sys.exit("the sources hold nothing to mutate")
    chosen = mutants
    if options.sample is not None and options.sample < len(mutants):
        indices = random.Random(options.seed).sample(range(len(mutants)), options.sample)
        chosen = [mutants[index] for index in sorted(indices)]

    began = time.perf_counter()
    status, modules = run_tests(arguments)
    if status != 0:
        sys.exit("the tests must pass before anything is mutated")
    timeout = round(10 + 3 * (time.perf_counter() - began))
    preload(modules)
    # Were the hook or a library to break in a fork, every mutant would seem killed.
    harmless = replace(mutants[0], replacement=copy.copy(mutants[0].original))
    if run_tests(arguments, harmless, timeout)[0] != 0:
        sys.exit("the tests fail even for a mutant that changes nothing")

    statuses: Counter[int] = Counter()
    for mutant in chosen:
        status, _ = run_tests(arguments, mutant, timeout)
        statuses[status] += 1
        if status == 0:
            print(f"survived  {mutant}")
        elif status == -signal.SIGALRM:
            print(f"timed out {mutant}")
    print(
        f"killed {len(chosen) - statuses[0]} of {len(chosen)} tried ({statuses[-signal.SIGALRM]} by timeout), "
        f"of {len(mutants)} possible, in {time.perf_counter() - began:.0f} s"
    )


if __name__ == "__main__":
    main()
