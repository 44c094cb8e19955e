"""Binarised statistical image features (Kannala and Rahtu 2012), at the five scales of Raja et al."""

import hashlib
import os
from dataclasses import dataclass, field
from typing import ClassVar, Self

import cv2
import numpy as np

from sclera_keras.errors import UnusablePhotograph
from sclera_keras.io import images
from sclera_keras.protection.filters import BITS, Banks, read_mat_banks, shipped_banks
from sclera_keras.protection.quality import ADVICE, TextureQuality, measure

SIDE = 128  # pixels, as in Raja et al.
# In grey levels under a filter of length 1. It is above the FFT's rounding, so a flat area always gets code 0.
FLAT = 1e-3
_MIN_CONTRAST = 1.5  # the standard deviation of the grey levels, below which a picture is blank
_FINGERPRINT_DIGITS = 16

# One complex transform gives two real responses: those of bit n and bit n + _PAIRS.
_PAIRS = (BITS + 1) // 2
_BIT_VALUES = 2 ** np.arange(_PAIRS, dtype=np.uint16)


@dataclass(frozen=True, eq=False)
class Periocular:
    """The texture around one eye."""

    trait: ClassVar[str] = "periocular"
    features: np.ndarray = field(repr=False)  # float32 (10240,): five histograms of 2,048 codes, each summing to 1
    fingerprint: str  # of the filters that read it
    blank: bool = False  # the picture had next to no contrast
    quality: TextureQuality | None = field(default=None, repr=False)  # without one, only `blank` refuses it
    pair: int = field(default=0, kw_only=True, repr=False)  # a random number that the frames of one challenge share

    @property
    def fault(self) -> str:
        """What its `quality` is refused for: a key of `quality.ADVICE`, or empty."""
        return self.quality.reason if self.quality else ""

    def require_usable(self) -> Self:
        """This sample, or `UnusablePhotograph`. Strangers who share a blur or a watermark could match each other."""
        self.require_contrast()
        if self.fault:
            raise UnusablePhotograph(ADVICE[self.fault], reason=self.fault)
        return self

    def require_contrast(self) -> Self:
        """This sample, or `UnusablePhotograph` for a blank picture, since those would all match each other."""
        if self.blank:
            raise UnusablePhotograph(
                "the picture is blank: photograph the eye and the skin around it, in good light", reason="blank"
            )
        return self


class Bsif:
    """Reads a photograph's `Periocular` texture.

    Args:
        filters: A folder of the authors' .mat files, or the banks themselves. By default, the project's own.

    Attributes:
        banks: One (size, size, 11) array of filters for each scale.
        fingerprint: Tells sets of filters apart. Samples compare only if theirs are equal.

    Raises:
        InputError: The folder does not hold the authors' five files.
    """

    def __init__(self, filters: str | os.PathLike[str] | Banks | None = None) -> None:
        if filters is None:
            self.banks = shipped_banks()
        elif isinstance(filters, list):
            self.banks = filters
        else:
            self.banks = read_mat_banks(filters)
        taps = b"".join(bank.astype("<f4").tobytes() for bank in self.banks)
        self.fingerprint = hashlib.sha256(taps).hexdigest()[:_FINGERPRINT_DIGITS]
        self._spectra = [_paired_spectra(bank) for bank in self.banks]

    def __call__(self, photograph: images.Photograph) -> Periocular:
        """Read one photograph.

        Args:
            photograph: A file or a uint8 array: any crop around an eye, grey or infrared included.

        Returns:
            Its texture. A poor picture is marked, and is refused only when it is used.

        Raises:
            InputError: The photograph cannot be read.
        """
        grey = images.grey_square(images.pixels_of(photograph), SIDE)
        return Periocular(self.histograms(grey), self.fingerprint, bool(grey.std() < _MIN_CONTRAST), measure(grey))

    def codes(self, grey: np.ndarray) -> np.ndarray:
        """Give each pixel one bit for each filter, set where its response is positive. Edges wrap around.

        Args:
            grey: (SIDE, SIDE), from 0 to 255.

        Returns:
            uint16 (banks, SIDE, SIDE), from 0 to 2,047. A bank's first filter is the highest bit.
        """
        centred = np.subtract(grey, grey.mean(), dtype=np.float32)
        spectrum = cv2.dft(centred, flags=cv2.DFT_COMPLEX_OUTPUT).view(np.complex64)
        codes = np.empty((len(self.banks), SIDE, SIDE), np.uint16)
        responses = np.empty((_PAIRS, SIDE, SIDE, 2), np.float32)
        for index, bank_spectra in enumerate(self._spectra):
            for pair_spectrum, response in zip(bank_spectra, responses, strict=True):
                cv2.idft((spectrum * pair_spectrum).view(np.float32), dst=response)  # twice as quick as SciPy's
            codes[index] = _pack_codes(responses > FLAT)
        return codes

    def histograms(self, grey: np.ndarray) -> np.ndarray:
        """Count the `codes` of each bank.

        Args:
            grey: (SIDE, SIDE), from 0 to 255.

        Returns:
            float32 (banks × 2,048,): the histograms end to end, each summing to 1.
        """
        counts = [np.bincount(codes.ravel(), minlength=2**BITS) for codes in self.codes(grey)]
        return np.concatenate(counts, dtype=np.float32) / SIDE**2


def _pack_codes(bits: np.ndarray) -> np.ndarray:
    """bool (pairs, SIDE, SIDE, 2) to uint16 (SIDE, SIDE)."""
    # Read as one number, a pair's two booleans are its low and its high byte, so one sum packs both halves of a code.
    halves = np.einsum("p,prc->rc", _BIT_VALUES, bits.view("<u2")[..., 0])
    low_bits = halves & 0xFF
    high_bits = halves >> 8
    return low_bits | (high_bits << _PAIRS)


def _paired_spectra(bank: np.ndarray) -> np.ndarray:
    """complex64 (pairs, SIDE, SIDE, 1). Each filter has sum 0 and length 1, less the inverse transform's scale."""
    size = len(bank)
    filters = bank - bank.mean((0, 1), dtype=float)
    filters /= np.linalg.norm(filters, axis=(0, 1)) * SIDE**2
    lowest_bit_first = filters[..., ::-1]
    padded = np.pad(lowest_bit_first, [(0, SIDE - size), (0, SIDE - size), (0, 2 * _PAIRS - BITS)])
    centred = np.roll(padded, -(size // 2), axis=(0, 1))
    spectra = np.fft.fft2(np.moveaxis(centred, -1, 0)).conj()  # the conjugate makes the product a correlation
    return np.ascontiguousarray(spectra[:_PAIRS] + 1j * spectra[_PAIRS:], np.complex64)[..., None]
