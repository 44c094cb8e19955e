"""How a benchmark is run."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

from sclera_keras.errors import InputError
from sclera_keras.pipeline.agt import check_window
from sclera_keras.pipeline.presets import DEFAULT_PRESET

WHOLE = "all"  # in place of a file, of a split or of pairs
OTHER_PEOPLE = "other-people"
IMPOSTORS = ("all", OTHER_PEOPLE)
SCORINGS = ("paper", "ssbc2020", "ssbc2025")


@dataclass(frozen=True)
class Options:
    """How a benchmark is run. Each task reads those that concern it.

    Attributes:
        split: A split file, or `all` to test on everything. By default, the paper's split for the task.
        seed: Of the templates, the keys and the resampling. It leaves the split as `train` and `dataset` have it.
        preset: Supplies the stages that a system does not: the sclera around a vessel method, the vessels under a
            matcher.
        mask_class: Sclera and vessels: the class to take from true masks that have several, such as `1` or `red`.
        agt_window: Vessels: the odd side of AGT's neighbourhood, or 0 for none. By default, each preset's own, and 151
            for any other grey map.
        refusals: Recognition and periocular: let a system refuse a poor photograph. By default all are scored, as in
            the papers.
        repeats: Of the templates' draw, or of a hash's key.
        templates: Recognition: how many are drawn for each eye.
        apart: Recognition: a photograph that is in a template never probes.
        enroll: Periocular: how many of an eye's photographs enrol, in each spectrum.
        kernels: Periocular: the distances of `ksh` to choose among, on the split's training part.
        bits: Likewise, its lengths.
        anchors: Likewise, its numbers of anchors.
        filters: Periocular: a folder of the BSIF authors' filters.
        pairs: Recognition and periocular, in place of the paper's protocol: a table of `reference,probe` or of
            `path,role`; or `all`, for every pair of test photographs.
        impostors: Recognition and periocular: `all` other eyes, or only those of `other-people`.
        by: A column of the manifest, or several, to break the figures down by.
        scoring: Sclera: `paper`, or as a competition does, `ssbc2020` or `ssbc2025`.

    Raises:
        InputError: A number is out of range, or a choice is unknown.
    """

    split: str | os.PathLike[str] | None = None
    seed: int = 0
    preset: str | os.PathLike[str] = DEFAULT_PRESET
    mask_class: str | None = None
    agt_window: int | None = None
    refusals: bool = False
    repeats: int = 5
    templates: int = 1
    apart: bool = False
    enroll: int = 4
    kernels: Sequence[str] = ("hamming",)
    bits: Sequence[int] = (256,)
    anchors: Sequence[int] = (100,)
    filters: str | os.PathLike[str] | None = None
    pairs: str | os.PathLike[str] | None = None
    impostors: str = "all"
    by: str | Sequence[str] = ()
    scoring: str = "paper"

    def __post_init__(self) -> None:
        if min(self.repeats, self.templates, self.enroll) < 1:
            raise InputError("`repeats`, `templates` and `enroll` must be at least 1")
        check_window(self.agt_window or 0)
        for name, choices in (("impostors", IMPOSTORS), ("scoring", SCORINGS)):
            if getattr(self, name) not in choices:
                raise InputError(f"`{name}` is {getattr(self, name)!r}: expected one of {', '.join(choices)}")
        if self.pairs and (self.apart or self.templates != Options.templates or self.enroll != Options.enroll):
            raise InputError("`pairs` replaces the paper's protocol, so it takes no `templates`, `apart` or `enroll`")


def check_task(task: str, options: Options) -> None:
    """Raise `InputError` for a protocol that the `task` does not have, since its figures would be another's."""
    if options.scoring != Options.scoring and task != "sclera":
        raise InputError("the competitions score the sclera alone, so `scoring` is for that task")
    if task in ("sclera", "vessels") and (options.pairs or options.impostors != Options.impostors):
        raise InputError("`pairs` and `impostors` are for the tasks recognition and periocular")
