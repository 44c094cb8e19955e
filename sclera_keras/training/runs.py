"""The steps around a run: choosing and reading its photographs, and saving its preset."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from sclera_keras.datasets import Record, splits
from sclera_keras.datasets.split_files import Split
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


def labelled_for(stage: str, records: Sequence[Record], what: str = "photographs") -> list[Record]:
    """The records that have the stage's mask or, for ScleraNET, an identity. `what` names them in the error."""
    if stage == "scleranet":
        labelled = [record for record in records if record.identity]
        if len({record.identity for record in labelled}) < 2:
            raise InputError("scleranet needs at least 2 eyes: name files as SBVPI does, or give each eye a folder")
        return labelled
    labelled = [record for record in records if stage in record.masks]
    if not labelled:
        raise InputError(f"none of the {len(records)} {what} has a {stage} mask: expected <stem>_{stage}.png")
    return labelled


def divided(stage: str, data: Sequence[Record] | Split, share: float, seed: int, by_subject: bool = True) -> Split:
    """Divide records into the training and validation photographs of a stage, or keep those of a split.

    It holds out a `share` of the subjects or, without `by_subject`, of the photographs. ScleraNET's softmax can be
    validated only on eyes that it knows, so for it the share is of each eye's photographs, and a split that validates
    on other eyes is divided afresh.
    """
    if not isinstance(data, Split):
        hold_out = splits.hold_out_subjects if by_subject else splits.hold_out_share
        hold_out = splits.hold_out_photographs if stage == "scleranet" else hold_out
        training, validation = hold_out(labelled_for(stage, data), share, seed)
        return Split(training, validation, [])

    if stage != "scleranet":
        training = labelled_for(stage, data.training, "training photographs")
        validation = labelled_for(stage, data.validation, "validation photographs")
        return Split(training, validation, data.test)

    training_eyes = {record.identity for record in data.training}
    validation_eyes = {record.identity for record in data.validation}
    if not validation_eyes or not validation_eyes <= training_eyes:
        return divided(stage, data.training + data.validation, share, seed)._replace(test=data.test)
    validation = [record for record in data.validation if record.identity]
    return Split(labelled_for(stage, data.training), validation, data.test)
