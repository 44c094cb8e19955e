"""What every run settles first: which photographs it learns from, and where it may write."""

from collections.abc import Sequence
from pathlib import Path

from sclera_keras.datasets import Record, splits
from sclera_keras.datasets.split_files import Split
from sclera_keras.errors import InputError
from sclera_keras.pipeline.presets import shipped_presets


def reraise(error: InputError) -> None:
    """The `on_error` that stops at the first bad photograph."""
    raise error


def check_writable(out: Path) -> Path:
    """`out`, made, unless it is a shipped preset."""
    if out.resolve() in [folder.resolve() for folder in shipped_presets().values()]:
        raise InputError(f"{out}: this is a shipped preset; choose another folder")
    out.mkdir(parents=True, exist_ok=True)
    return out


def labelled_for(stage: str, records: Sequence[Record], what: str = "photographs") -> list[Record]:
    """Those that can teach `stage`."""
    if stage == "scleranet":
        labelled = [record for record in records if record.identity]
        if len({record.identity for record in labelled}) < 2:
            raise InputError("scleranet needs at least 2 eyes: name files as SBVPI does, or give each eye a folder")
        return labelled
    labelled = [record for record in records if stage in record.masks]
    if not labelled:
        raise InputError(f"none of the {len(records)} {what} has a {stage} mask: expected <stem>_{stage}.png")
    return labelled


def divided(stage: str, data: Sequence[Record] | Split, share: float, seed: int) -> Split:
    """A split is kept as it is, but ScleraNET's softmax is always validated on photographs of the eyes it knows."""
    if not isinstance(data, Split):
        hold_out = splits.hold_out_photographs if stage == "scleranet" else splits.hold_out_subjects
        return Split(*hold_out(labelled_for(stage, data), share, seed), [])
    known = {record.identity for record in data.training}
    if stage == "scleranet" and not (data.validation and known.issuperset(r.identity for r in data.validation)):
        return divided(stage, data.training + data.validation, share, seed)._replace(test=data.test)
    training = labelled_for(stage, data.training, "training photographs")
    if stage == "scleranet":
        return Split(training, [record for record in data.validation if record.identity], data.test)
    return Split(training, labelled_for(stage, data.validation, "validation photographs"), data.test)
