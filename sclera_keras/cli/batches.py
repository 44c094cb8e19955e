"""Taking a command through many photographs, naming each that fails."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

from sclera_keras.cli import console
from sclera_keras.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")


def require_an_image(photographs: Sequence[Path], videos: bool = False) -> None:
    """If no file has a readable header, name each and exit, before the wait for a pipeline."""
    from sclera_keras.io.images import check_header
    from sclera_keras.pipeline.finder.frames import check_source

    errors = []
    for path in photographs:
        try:
            return check_source(path) if videos else check_header(path)
        except InputError as error:
            errors.append(error)
    for unreadable in errors:
        console.complain(unreadable)
    console.finish()


def through(work: Callable[[Item], Result], items: Sequence[Item], doing: str) -> Iterator[tuple[Item, Result]]:
    """Each item with its result. One that raises InputError is named and left out."""
    from sclera_keras.io.parallel import each_file

    return _named(items, each_file(work, items), doing)


def through_photographs(
    work: Callable[[Path, Path], Result], jobs: Sequence[tuple[Path, Path]], doing: str
) -> Iterator[tuple[tuple[Path, Path], Result]]:
    """As `through`, for photographs and the stems of their results. The larger they are, the fewer are read at once."""
    from sclera_keras.io.parallel import each_file
    from sclera_keras.pipeline.finder.frames import megapixels_held

    return _named(jobs, each_file(lambda job: work(*job), jobs, lambda job: megapixels_held(job[0])), doing)


def _named(items: Sequence[Item], results: Iterator[Result | InputError], doing: str) -> Iterator[tuple[Item, Result]]:
    for item, result in console.progress(zip(items, results, strict=True), len(items), doing):
        if isinstance(result, InputError):
            console.complain(result)
        else:
            yield item, result
