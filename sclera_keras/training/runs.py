"""What every run settles first: which photographs it learns from, and where it may write."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from sclera_keras.datasets import Record, splits
from sclera_keras.datasets.split_files import Split
from sclera_keras.errors import InputError
from sclera_keras.pipeline.presets import Preset
from sclera_keras.pipeline.presets import check_writable as check_writable

ResultT = TypeVar("ResultT")


def reraise(error: InputError) -> None:
    """The `on_error` that stops at the first bad photograph.

    Args:
        error: That photograph's.

    Raises:
        InputError: Always.
    """
    raise error


def without_errors(results: Iterable[ResultT | InputError], on_error: Callable[[InputError], None]) -> list[ResultT]:
    """Part a batch's results from its errors.

    Args:
        results: From `io.parallel.each_file`.
        on_error: Is given each error as it comes.

    Returns:
        The others, in order.
    """
    kept = []
    for result in results:
        if isinstance(result, InputError):
            on_error(result)
        else:
            kept.append(result)
    return kept


def save_trained(preset: Preset, out: Path) -> None:
    """Write a `preset` to the folder `out`, with its LiteRT file if LiteRT can run it."""
    preset.save(out)
    if preset.is_convertible:
        replace(preset, folder=out).convert()


def labelled_for(stage: str, records: Sequence[Record], what: str = "photographs") -> list[Record]:
    """Pick the photographs that a stage can learn from.

    Args:
        stage: `sclera`, `vessels` or `scleranet`.
        records: A dataset's.
        what: What to call them in a message.

    Returns:
        Those with the stage's mask or, for ScleraNET, with an identity.

    Raises:
        InputError: None has the mask, or they show fewer than two eyes.
    """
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
    """Settle a stage's training and validation photographs.

    Args:
        stage: `sclera`, `vessels` or `scleranet`.
        data: Records to divide, or a split to keep. ScleraNET's softmax can be validated only on eyes that it knows,
            so for it a split's training and validation parts are otherwise divided afresh.
        share: The part to hold out: of the subjects or, for ScleraNET, of each eye's photographs.
        seed: Decides which.
        by_subject: False holds out photographs in place of subjects, as the paper does.

    Returns:
        A split whose first two parts hold only what the stage can learn from.

    Raises:
        InputError: A part would be empty.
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
