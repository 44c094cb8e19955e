"""Binarised statistical image features (Kannala and Rahtu 2012), at the five scales of Raja et al."""

import hashlib
import os
from dataclasses import dataclass, field
from typing import Self

import cv2
import numpy as np

from sclera_keras.errors import UnusablePhotograph
from sclera_keras.io import images
from sclera_keras.protection.filters import BITS, Banks, read_mat_banks, shipped_banks

SIDE = 128
# In grey levels under a filter of length 1. It is above the FFT's rounding, so a flat area always gets code 0.
FLAT = 1e-3
_PAIRS = (BITS + 1) // 2
_BIT_VALUES = 2 ** np.arange(_PAIRS, dtype=np.uint16)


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
        centred = np.subtract(grey, grey.mean(), dtype=np.float32)
        spectrum = cv2.dft(centred, flags=cv2.DFT_COMPLEX_OUTPUT).view(np.complex64)
        codes = np.empty((len(self.banks), SIDE, SIDE), np.uint16)
        responses = np.empty((_PAIRS, SIDE, SIDE, 2), np.float32)
        for bank, out in zip(self._spectra, codes, strict=True):
            for pair, response in zip(bank, responses, strict=True):
                cv2.idft((spectrum * pair).view(np.float32), response)  # twice as quick as SciPy's
            # Read as one number, a pair's two booleans are its low and its high byte.
            halves = np.einsum("p,prc->rc", _BIT_VALUES, (responses > FLAT).view("<u2")[..., 0])
            out[:] = halves & 255 | halves >> 8 << _PAIRS
        return codes

    def histograms(self, grey: np.ndarray) -> np.ndarray:
        """The feature vector of a grey (SIDE, SIDE) picture."""
        counts = [np.bincount(codes.ravel(), minlength=2**BITS) for codes in self.codes(grey)]
        return np.concatenate(counts, dtype=np.float32) / SIDE**2


def _spectra(bank: np.ndarray) -> np.ndarray:
    """(pairs, SIDE, SIDE, 1). One complex transform gives two real responses: those of bit n and bit n + `_PAIRS`.

    Each filter is brought to sum 0 and length 1, with the inverse transform's scale folded in.
    """
    filters = bank - bank.mean((0, 1), dtype=float)
    filters /= np.linalg.norm(filters, axis=(0, 1)) * SIDE**2
    by_bit = filters[..., ::-1]  # the first filter is the highest bit
    padded = np.pad(by_bit, [(0, SIDE - len(bank)), (0, SIDE - len(bank)), (0, 2 * _PAIRS - BITS)])
    centred = np.roll(padded, (-(len(bank) // 2),) * 2, axis=(0, 1))
    spectra = np.fft.fft2(np.moveaxis(centred, -1, 0)).conj()  # the conjugate makes the product a correlation
    return np.ascontiguousarray(spectra[:_PAIRS] + 1j * spectra[_PAIRS:], np.complex64)[..., None]
