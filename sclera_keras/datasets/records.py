"""One photograph of a dataset, with what is known of it."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from sclera_keras.errors import InputError
from sclera_keras.io import images

# By each name that a folder or a manifest may give it.
SPECTRA = {
    **dict.fromkeys(("visible", "vis", "vw", "rgb"), "visible"),
    **dict.fromkeys(("infrared", "nir", "ir"), "infrared"),
}
UNKNOWN_SPECTRUM = "unknown"
SIDES = {"L": "left", "R": "right"}
_MID_LEVEL = 127  # of an 8-bit channel


@dataclass(frozen=True)
class MaskFile:
    """A mask on disk."""

    path: Path
    channel: int | None = None  # 0, 1 or 2 for red, green or blue, where one picture holds several masks
    label: str | None = None  # its class in a picture of several, as `read_mask` takes one

    def read(self) -> np.ndarray:
        """bool (rows, columns). Raises `InputError` if the file cannot be read."""
        if self.channel is None or self.label is not None:
            return images.read_mask(self.path, self.label)
        return images.read_image(self.path)[..., self.channel] > _MID_LEVEL


@dataclass(frozen=True)
class Record:
    """A photograph, and what its path or manifest says of it."""

    path: Path
    layout: str  # "SBVPI", "MOBIUS", "Cross-Eyed", "UTIRIS", "plain" or "manifest"
    subject: str  # the person. A split keeps each subject whole.
    identity: str | None = None  # the eye, such as "7L"
    gaze: str | None = None  # one of `eye.GAZES`
    spectrum: str = "visible"  # or "infrared", or `UNKNOWN_SPECTRUM`
    masks: Mapping[str, MaskFile] = field(default_factory=dict, compare=False)  # by part, such as "sclera"
    columns: Mapping[str, str] = field(default_factory=dict, compare=False)  # its manifest's row, or its name's parts

    @property
    def facts(self) -> dict[str, str]:
        """All that photographs can be grouped by, under names in lower case."""
        return {**self.columns, "subject": self.subject, "gaze": self.gaze or "", "spectrum": self.spectrum}

    def file_stamps(self) -> list[tuple[str, int, int]]:
        """The path, size and time of last change of the photograph and of each of its masks."""
        paths = [self.path, *(mask.path for mask in self.masks.values())]
        return [(str(path.resolve()), path.stat().st_size, path.stat().st_mtime_ns) for path in paths if path.exists()]

    def with_class(self, part: str, label: str | None) -> "Record":
        """With this `label`, if one is given, picking the mask of a `part` out of a picture of several classes."""
        if label is None or part not in self.masks:
            return self
        return replace(self, masks={**self.masks, part: replace(self.masks[part], label=label)})

    def name_below(self, root: Path) -> str:
        """Its path from a dataset's `root`, with `/` on every system."""
        return Path(os.path.relpath(self.path, root)).as_posix()

    def read_mask(self, part: str, shape: tuple[int, ...]) -> np.ndarray:
        """The mask of a `part`, as bool. Raises `InputError` if it is unreadable or not of the photograph's `shape`."""
        file = self.masks[part]
        mask = file.read()
        if mask.shape != shape[:2]:
            raise InputError(
                f"{file.path}: the mask is {mask.shape[1]}x{mask.shape[0]}, but its photograph is {shape[1]}x{shape[0]}"
            )
        return mask
