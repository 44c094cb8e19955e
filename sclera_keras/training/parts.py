"""Which photographs train, which validate and which are kept for testing. No run's seed has a say in that."""

import os
import warnings
from collections.abc import Sequence
from pathlib import Path

from sclera_keras.datasets import Record, read_dataset, splits
from sclera_keras.datasets.paper_splits import FEWEST_SUBJECTS, labelled_for_task, split_of
from sclera_keras.datasets.split_files import Split
from sclera_keras.errors import InputError, InputWarning
from sclera_keras.io.files import replacing
from sclera_keras.pipeline.presets import STAGES, Preset

WHOLE = "all"  # in place of a split file
MASK_STAGES = ("sclera", "vessels")  # the others learn to tell eyes apart
_SEED = 0


def chosen_split(
    stage: str, data: str | os.PathLike[str], split: str | os.PathLike[str] | None = None, mask_class: str | None = None
) -> Split:
    """Divide a dataset as a `split` file says, or else as `benchmark` does by default.

    With `all`, every photograph is in the training part. So it is, with a warning, where too few would be left there.
    """
    task = "recognition" if stage == "scleranet" else stage
    if split not in (None, WHOLE):
        return split_of(task, data, split, mask_class=mask_class)
    records = [record.with_class(stage, mask_class) for record in read_dataset(data)]
    labelled = labelled_for_task(task, labelled_for(stage, records))
    if split is None:
        if len({record.subject for record in labelled}) > FEWEST_SUBJECTS:
            drawn = split_of(task, data, mask_class=mask_class)
            if stage in MASK_STAGES or len(eyes_of(drawn.training + drawn.validation)) > 1:
                return drawn
        message = (
            f"{data}: too few subjects to keep any for testing, so a benchmark on these data would be no fair test"
        )
        warnings.warn(message, InputWarning, stacklevel=3)
    return Split(labelled, [], [])


def divided(stage: str, split: Split, share: float, by_subject: bool = True) -> Split:
    """A `split` whose first two parts have what the stage learns from. Its test part is left as it is.

    Where none validates, it holds out a `share` of the subjects or, without `by_subject`, of the photographs. A softmax
    can be validated only on eyes that it knows. So for identities the share is of each eye's photographs, and a split
    that validates on other eyes is divided afresh.
    """
    if stage in MASK_STAGES:
        hold_out = splits.hold_out_subjects if by_subject else splits.hold_out_share
        if split.validation:
            training = labelled_for(stage, split.training, "training photographs")
            return Split(training, labelled_for(stage, split.validation, "validation photographs"), split.test)
    else:
        hold_out = splits.hold_out_photographs
        validation = [record for record in split.validation if record.identity]
        if validation and set(eyes_of(validation)) <= set(eyes_of(split.training)):
            return Split(labelled_for(stage, split.training), validation, split.test)
    return Split(*hold_out(labelled_for(stage, split.training + split.validation), share, _SEED), split.test)


def labelled_for(stage: str, records: Sequence[Record], what: str = "photographs") -> list[Record]:
    """The records that have the stage's mask, or else an identity. `what` names them in the error."""
    if stage not in MASK_STAGES:
        if len(eyes_of(records)) < 2:
            raise InputError(
                f"{stage} needs at least 2 eyes to learn from: name files as SBVPI does, or give each eye a folder"
            )
        return [record for record in records if record.identity]
    labelled = [record for record in records if stage in record.masks]
    if not labelled:
        raise InputError(f"none of the {len(records)} {what} has a {stage} mask: expected <stem>_{stage}.png")
    return labelled


def eyes_of(records: Sequence[Record]) -> list[str]:
    """Their identities, in the order of a softmax's classes."""
    return sorted({record.identity for record in records if record.identity})


def split_file(preset: Path, stage: str) -> Path:
    """Where a preset's folder records what one stage learned from. `benchmark` looks there for its test subjects."""
    return preset / f"{stage}_split.csv"


def inherit_splits(start: Preset, stage: str, out: Path) -> None:
    """Give the folder `out` the splits of the stages that it takes from `start`: all but this `stage`."""
    for other in set(STAGES) - {stage}:
        if start.folder and split_file(start.folder, other).exists():
            with replacing(split_file(out, other)) as draft:
                draft.write_bytes(split_file(start.folder, other).read_bytes())
