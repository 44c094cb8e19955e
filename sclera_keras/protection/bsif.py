"""Binarised statistical image features (Kannala and Rahtu 2012), at the five scales of Raja et al."""

import hashlib
import os
from dataclasses import dataclass, field
from typing import Self

import cv2
import numpy as np

from sclera_keras import images
from sclera_keras.errors import UnusablePhotograph
from sclera_keras.protection.filters import BITS, Banks, read_mat_banks, shipped_banks

SIDE = 128
# In grey levels under a filter of length 1. It is above the FFT's rounding, so a flat area always gets code 0.
FLAT = 1e-3
_BIT_VALUES = 2 ** np.arange(BITS - 1, -1, -1, dtype=np.uint16)  # the first filter is the highest bit


@dataclass(frozen=True, eq=False)
class Periocular:
    """The texture around one eye."""

    features: np.ndarray = field(repr=False)  # float32 (10240,): five histograms, each summing to 1
    fingerprint: str  # of the filters
    blank: bool = False

    def require_usable(self) -> Self:
        """This, or UnusablePhotograph: blank pictures would all match each other."""
        if self.blank:
            raise UnusablePhotograph("the picture is blank: photograph the eye and the skin around it, in good light")
        return self


class Bsif:
    """A photograph to its `Periocular`. `filters` is a folder of the authors' .mat files, in place of our own."""

    def __init__(self, filters: str | os.PathLike[str] | Banks | None = None) -> None:
        self.banks = (
            shipped_banks() if filters is None else filters if isinstance(filters, list) else read_mat_banks(filters)
        )
        self.fingerprint = hashlib.sha256(b"".join(bank.astype("<f4").tobytes() for bank in self.banks)).hexdigest()[
            :16
        ]
        self._spectra = [_spectra(bank) for bank in self.banks]

    def __call__(self, photograph: images.Photograph) -> Periocular:
        """From a file or a uint8 array: any crop around an eye, grey or infrared included."""
        grey = images.grey_square(images.pixels_of(photograph), SIDE)
        return Periocular(self.histograms(grey), self.fingerprint, blank=bool(grey.std() < 1.5))

    def codes(self, grey: np.ndarray) -> np.ndarray:
        """(banks, SIDE, SIDE) codes of a grey (SIDE, SIDE) picture. Edges wrap around, so filtering is a product."""
        spectrum = cv2.dft(np.subtract(grey, grey.mean(), dtype=np.float32))
        codes = np.empty((len(self.banks), SIDE, SIDE), np.uint16)
        responses = np.empty((BITS, SIDE, SIDE), np.float32)
        for bank, out in zip(self._spectra, codes, strict=True):
            for taps, response in zip(bank, responses, strict=True):
                # OpenCV's FFT takes two thirds of the time of SciPy's. The conjugate makes this a correlation.
                cv2.idft(cv2.mulSpectrums(spectrum, taps, 0, conjB=True), response, cv2.DFT_REAL_OUTPUT)
            np.einsum("f,frc->rc", _BIT_VALUES, (responses > FLAT).astype(np.uint16), out=out)
        return codes

    def histograms(self, grey: np.ndarray) -> np.ndarray:
        """The feature vector of a grey (SIDE, SIDE) picture."""
        counts = [np.bincount(codes.ravel(), minlength=2**BITS) for codes in self.codes(grey)]
        return np.concatenate(counts, dtype=np.float32) / SIDE**2


def _spectra(bank: np.ndarray) -> list[np.ndarray]:
    """Of each filter, brought to sum 0 and length 1, with the inverse transform's scale folded in."""
    filters = bank - bank.mean((0, 1), dtype=float)
    filters /= np.linalg.norm(filters, axis=(0, 1)) * SIDE**2
    padded = np.pad(filters, [(0, SIDE - len(bank)), (0, SIDE - len(bank)), (0, 0)])
    centred = np.roll(padded, (-(len(bank) // 2),) * 2, axis=(0, 1))
    return [cv2.dft(np.ascontiguousarray(taps)).astype(np.float32) for taps in np.moveaxis(centred, -1, 0)]
