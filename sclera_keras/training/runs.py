"""The steps around a run: reading its photographs, and saving its preset."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from sclera_keras.datasets import Record
from sclera_keras.errors import InputError
from sclera_keras.io.parallel import Progress, each_file
from sclera_keras.pipeline.presets import Preset

ResultT = TypeVar("ResultT")


def reraise(error: InputError) -> None:
    """The `on_error` that stops at the first bad photograph."""
    raise error


def read_each(
    read: Callable[[Record], ResultT],
    records: Sequence[Record],
    doing: str,
    progress: Progress,
    on_error: Callable[[InputError], None],
) -> list[ResultT]:
    """Call `read` on each record, on every core. One that raises `InputError` goes to `on_error`, and is left out."""

    def reported(result: ResultT | InputError) -> ResultT | InputError:
        if isinstance(result, InputError):
            on_error(result)
        return result

    # `on_error` runs inside `progress`, so that one which raises also ends the progress bar and its thread.
    gathered = list(progress(map(reported, each_file(read, records)), len(records), doing))
    return [result for result in gathered if not isinstance(result, InputError)]


def save_trained(preset: Preset, out: Path) -> None:
    """Write a `preset` to the folder `out`, with its LiteRT file if LiteRT can run it."""
    preset.save(out)
    if preset.is_convertible:
        replace(preset, folder=out).convert()
