"""One photograph of a dataset, with what is known of it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from sclera_keras.errors import InputError
from sclera_keras.io import images


@dataclass(frozen=True)
class MaskFile:
    """A mask on disk. `channel` picks red, green or blue where one picture holds several masks."""

    path: Path
    channel: int | None = None

    def read(self) -> np.ndarray:
        """As bool (rows, columns)."""
        if self.channel is None:
            return images.read_mask(self.path)
        return images.read_image(self.path)[..., self.channel] > 127


@dataclass(frozen=True)
class Record:
    """A photograph. Splits keep a `subject` whole; each eye is an `identity`, or None where names do not tell."""

    path: Path
    layout: str
    subject: str
    identity: str | None = None
    gaze: str | None = None
    spectrum: str = "visible"  # or "infrared"
    masks: Mapping[str, MaskFile] = field(default_factory=dict, compare=False)  # by part: "sclera", "vessels", ...

    def read_mask(self, part: str, shape: tuple[int, ...]) -> np.ndarray:
        """The mask of one part, which must have the photograph's `shape`."""
        mask = self.masks[part].read()
        if mask.shape != shape[:2]:
            raise InputError(
                f"{self.masks[part].path}: the mask is {mask.shape[1]}x{mask.shape[0]}, "
                f"but its photograph is {shape[1]}x{shape[0]}"
            )
        return mask
