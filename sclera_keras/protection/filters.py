"""BSIF's five banks of filters: learning them, and reading ours or the authors'."""

import os
from collections.abc import Sequence
from importlib import resources
from pathlib import Path

import numpy as np

from sclera_keras.errors import InputError
from sclera_keras.io.files import read_arrays

SIZES = (9, 11, 13, 15, 17)
BITS = 11

Banks = list[np.ndarray]  # one (size, size, BITS) array for each of SIZES


def learn_bank(pictures: Sequence[np.ndarray], size: int, patches: int = 50_000, seed: int = 0) -> np.ndarray:
    """Kannala and Rahtu 2012: ICA on patches of grey natural pictures, each less its mean, whitened down to BITS."""
    from sklearn.decomposition import FastICA
    from sklearn.feature_extraction.image import extract_patches_2d

    each = patches // len(pictures)
    cut = [extract_patches_2d(picture, (size, size), max_patches=each, random_state=seed) for picture in pictures]
    samples = np.concatenate(cut).reshape(-1, size * size).astype(float)
    samples -= samples.mean(1, keepdims=True)
    return FastICA(BITS, max_iter=1000, random_state=seed).fit(samples).components_.T.reshape(size, size, BITS)


def shipped_banks() -> Banks:
    """The project's own filters."""
    arrays = read_arrays(Path(str(resources.files("sclera_keras.weights"))) / "bsif" / "filters.npz")
    return [arrays[f"size{size}"] for size in SIZES]


def read_mat_banks(folder: str | os.PathLike[str]) -> Banks:
    """The authors' `ICAtextureFilters_<k>x<k>_11bit.mat` files."""
    from scipy.io.matlab import MatReadError, loadmat

    banks = []
    for size in SIZES:
        path = Path(folder) / f"ICAtextureFilters_{size}x{size}_{BITS}bit.mat"
        if not path.is_file():
            raise InputError(f"{path}: no such file")
        try:
            bank = np.asarray(loadmat(path)["ICAtextureFilters"], float)
        except (MatReadError, OSError, ValueError, KeyError, TypeError, IndexError, NotImplementedError):
            raise InputError(f"{path}: not a MATLAB file that holds ICAtextureFilters") from None
        if bank.shape != (size, size, BITS):
            raise InputError(f"{path}: expected filters of shape {(size, size, BITS)}, got {bank.shape}")
        banks.append(bank)
    return banks
