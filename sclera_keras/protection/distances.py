"""Distances between feature vectors, and between templates of packed bits."""

import numpy as np

from sclera_keras.io.parallel import ordered_map

_BLOCK = 16  # rows at a time, to stay in the processor's cache


def chi2(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Σ (a − b)² / (a + b) between every two rows, which must not be negative: (len(first), len(second))."""
    with np.errstate(divide="ignore", over="ignore"):
        inverse, other_inverse = (1 / np.asarray(rows, np.float32) for rows in (first, second))

    def harmonic(start: int) -> np.ndarray:
        # (a − b)² / (a + b) = a + b − 4 / (1/a + 1/b): half the work, and an empty bin takes care of itself.
        block = other_inverse[start : start + _BLOCK]
        scratch, sums = np.empty_like(block), np.empty((len(inverse), len(block)))
        for row, out in zip(inverse, sums, strict=True):
            np.divide(1, np.add(block, row, out=scratch), out=scratch)
            out[:] = scratch.sum(1)
        return sums

    starts = range(0, len(second), _BLOCK)
    sums = np.hstack(list((ordered_map if len(first) > _BLOCK else map)(harmonic, starts)))
    return np.maximum(first.sum(1, dtype=float)[:, None] + second.sum(1, dtype=float) - 4 * sums, 0)


def agreement(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The share of equal bits, which is 1 less the Hamming distance, between every two rows of packed bits."""
    signs, other_signs = (2 * np.unpackbits(rows, axis=1).astype(np.float32) - 1 for rows in (first, second))
    return 0.5 + (signs @ other_signs.T).astype(float) / (2 * signs.shape[1])


def nearest(template: np.ndarray, templates: np.ndarray, count: int) -> np.ndarray:
    """The rows of `templates` closest to one `template` in Hamming distance, closest first."""
    import faiss

    _, rows = faiss.knn_hamming(template[None], np.ascontiguousarray(templates), min(count, len(templates)))
    return rows[0]
