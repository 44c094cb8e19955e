"""The spectrum of photographs for which no folder or manifest names one."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from sclera_keras.datasets.records import UNKNOWN_SPECTRUM, Record
from sclera_keras.datasets.splits import grouped
from sclera_keras.errors import InputError
from sclera_keras.io import images

_OPENED = 3  # photographs of each kind, at most
_MAX_TINT = 2  # levels between the channels of a grey picture that was compressed in colour


def with_spectra(records: Sequence[Record]) -> list[Record]:
    """Settle each unknown spectrum. Colour means visible light. Grey stays unknown, but in UTIRIS it is infrared."""
    spectrum_of: dict[Record, str] = {}
    for kind in grouped([record for record in records if record.spectrum == UNKNOWN_SPECTRUM], _kind_of):
        if_grey = "infrared" if kind[0].layout == "UTIRIS" else UNKNOWN_SPECTRUM
        spectrum_of |= dict.fromkeys(kind, if_grey if _are_grey(kind) else "visible")
    return [replace(record, spectrum=spectrum_of.get(record, record.spectrum)) for record in records]


def _kind_of(record: Record) -> tuple[str, ...]:
    """UTIRIS names one camera's files `Img_….bmp`, and the other's `IMG_….JPG`."""
    return (record.path.stem[:3], record.path.suffix) if record.layout == "UTIRIS" else ()


def _are_grey(records: Sequence[Record]) -> bool:
    is_any_read = False
    for index in np.unique(np.linspace(0, len(records) - 1, _OPENED).astype(int)):
        with suppress(InputError):  # whoever reads the photograph names it
            if np.ptp(images.read_image(records[index].path)[::4, ::4], axis=-1).max() > _MAX_TINT:
                return False
            is_any_read = True
    return is_any_read
