"""The papers' own division of a dataset, which differs from task to task."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sclera_keras.datasets.layouts import read_dataset, root_of
from sclera_keras.datasets.records import Record
from sclera_keras.datasets.split_files import Split
from sclera_keras.datasets.splits import grouped, hold_out_photographs, hold_out_share
from sclera_keras.errors import InputError

# The share that is tested: of Rot et al.'s photographs, vessel tracings and eyes, and of Raja et al.'s subjects.
TEST_SHARES = {"sclera": 698 / 1858, "vessels": 32 / 130, "recognition": 50 / 110, "periocular": 90 / 120}
# The share of the rest that validates: of photographs; of each eye's photographs; of subjects.
VALIDATION_SHARES = {"sclera": 175 / 1160, "vessels": 158 / 788, "recognition": 0.3, "periocular": 20 / 30}
FEWEST_SUBJECTS = 2


def paper_split(task: str, records: Sequence[Record], seed: int = 0) -> Split:
    """Divide the records that are `labelled_for_task` in the paper's proportions. Test subjects are in no other part.

    Under one seed, a subject that one task tests is also tested by each task with a larger test share. So the early
    stages of a cascade train on as few of a later stage's test subjects as possible. For `periocular`, the training
    part is the one that chooses settings. With very few records, the validation part may be empty.
    """
    labelled = labelled_for_task(task, records)
    present = {record.subject for record in labelled}
    subjects = [subject for subject in _subject_order(records, seed) if subject in present]
    if len(subjects) < FEWEST_SUBJECTS:
        raise InputError(f"a split needs at least {FEWEST_SUBJECTS} subjects, and found {len(subjects)}")
    fewest = 1 if task in ("sclera", "vessels") else min(2, len(subjects) - 1)  # someone must be a stranger
    count = int(np.clip(round(TEST_SHARES[task] * len(subjects)), fewest, len(subjects) - 1))
    tested = set(subjects[:count])
    test = [record for record in labelled if record.subject in tested]
    rest = [record for record in labelled if record.subject not in tested]

    share = VALIDATION_SHARES[task]
    if task == "periocular":
        validated = set(subjects[count:][: int(share * (len(subjects) - count) + 1e-9)])
        training = [record for record in rest if record.subject not in validated]
        return Split(training, [record for record in rest if record.subject in validated], test)
    groups = grouped(rest, lambda record: record.identity if task == "recognition" else None)
    if max(map(len, groups)) < 2:
        return Split(rest, [], test)
    return Split(*(hold_out_photographs if task == "recognition" else hold_out_share)(rest, share, seed), test)


def labelled_for_task(task: str, records: Sequence[Record]) -> list[Record]:
    """The `records` with the mask or the known eye that a `task` needs. Raises `InputError` if there is none."""
    if task not in TEST_SHARES:
        raise InputError(f"unknown task {task!r}: expected one of {', '.join(TEST_SHARES)}")
    if task in ("sclera", "vessels"):
        labelled = [record for record in records if task in record.masks]
        lack = f"a {task} mask: expected <stem>_{task}.png, or a manifest with a {task} column"
    else:
        # A misnamed file among well-named ones would pass for one more eye, named after its folder.
        named_folders = {record.path.parent for record in records if record.layout != "plain"}
        labelled = [
            record
            for record in records
            if record.identity and not (record.layout == "plain" and record.path.parent in named_folders)
        ]
        lack = "a known eye: give each eye a sub-folder, or use a manifest with an eye column"
    if not labelled:
        raise InputError(f"none of the {len(records)} photographs has {lack}")
    return labelled


def split_of(
    task: str,
    data: str | os.PathLike[str],
    file: str | os.PathLike[str] | None = None,
    seed: int = 0,
    mask_class: str | None = None,
) -> Split:
    """Read the dataset `data`, and divide it as a split `file` says, or else as `paper_split` does for a `task`.

    A `mask_class` picks the task's class out of masks that have several.
    """
    records = [record.with_class(task, mask_class) for record in read_dataset(data)]
    if file is None:
        return paper_split(task, records, seed)
    labelled = set(labelled_for_task(task, records))
    listed = Split.read(Path(file), root_of(data), records)
    return Split(*([record for record in part if record in labelled] for part in listed))


def _subject_order(records: Sequence[Record], seed: int) -> list[str]:
    """Shuffled, with the few who have vessel masks spread evenly through the rest."""
    subjects = sorted({record.subject for record in records})
    shuffled = [subjects[index] for index in np.random.default_rng(seed).permutation(len(subjects))]
    traced = {record.subject for record in records if "vessels" in record.masks}
    kinds = [[subject for subject in shuffled if (subject in traced) == is_traced] for is_traced in (True, False)]
    places = {subject: rank / len(kind) for kind in kinds for rank, subject in enumerate(kind)}
    return sorted(places, key=places.__getitem__)
