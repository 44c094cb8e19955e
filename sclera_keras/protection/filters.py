"""BSIF's five banks of filters: learning them, and reading ours or the authors'."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sclera_keras.errors import InputError
from sclera_keras.io.files import read_arrays
from sclera_keras.io.weights import WEIGHTS

# As in Raja et al.
SIZES = (9, 11, 13, 15, 17)  # pixels
BITS = 11  # filters in a bank

_MAX_ICA_ITERATIONS = 1000

Banks = list[np.ndarray]  # one (size, size, BITS) array for each of SIZES


def learn_bank(pictures: Sequence[np.ndarray], size: int, patches: int = 50_000, seed: int = 0) -> np.ndarray:
    """Learn (size, size, BITS) filters from grey `pictures`, as Kannala and Rahtu 2012 do.

    That is ICA on `patches`, each less its mean, whitened down to `BITS` dimensions.
    """
    from sklearn.decomposition import FastICA
    from sklearn.feature_extraction.image import extract_patches_2d

    per_picture = patches // len(pictures)
    cut = [
        extract_patches_2d(picture, (size, size), max_patches=per_picture, random_state=seed) for picture in pictures
    ]
    samples = np.concatenate(cut).reshape(-1, size * size).astype(float)
    samples -= samples.mean(1, keepdims=True)
    ica = FastICA(BITS, max_iter=_MAX_ICA_ITERATIONS, random_state=seed).fit(samples)
    return ica.components_.T.reshape(size, size, BITS)


def shipped_banks() -> Banks:
    """The project's own filters."""
    arrays = read_arrays(WEIGHTS / "bsif" / "filters.npz")
    return [arrays[f"size{size}"] for size in SIZES]


def read_mat_banks(folder: str | os.PathLike[str]) -> Banks:
    """Read the authors' five .mat files. Raises `InputError` if one is missing, damaged or of another shape."""
    return [_read_mat_bank(Path(folder), size) for size in SIZES]


def _read_mat_bank(folder: Path, size: int) -> np.ndarray:
    from scipy.io.matlab import MatReadError, loadmat

    path = folder / f"ICAtextureFilters_{size}x{size}_{BITS}bit.mat"
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    try:
        bank = np.asarray(loadmat(path)["ICAtextureFilters"], float)
    except (MatReadError, OSError, ValueError, KeyError, TypeError, IndexError, NotImplementedError):
        raise InputError(f"{path}: not a MATLAB file that holds ICAtextureFilters") from None
    if bank.shape != (size, size, BITS):
        raise InputError(f"{path}: expected filters of shape {(size, size, BITS)}, got {bank.shape}")
    return bank
