"""Distances between feature vectors, and between templates of packed bits."""

import numpy as np

from sclera_keras.io.parallel import cores, ordered_map

_BLOCK = 16  # rows at a time, to stay in the processor's cache


def chi2(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Σ (a − b)² / (a + b) between every two rows of values from 0 up: float64 (m, n), to float32's precision."""
    # (a − b)² / (a + b) = a + b − 4 / (1/a + 1/b): half the work, and an empty bin takes care of itself.
    with np.errstate(divide="ignore", over="ignore"):
        first_reciprocals = 1 / np.asarray(first, np.float32)
        second_reciprocals = 1 / np.asarray(second, np.float32)

    def harmonic_sums(start: int) -> np.ndarray:
        """Σ 1 / (1/a + 1/b), for all of `first` against one block of `second`."""
        block = second_reciprocals[start : start + _BLOCK]
        scratch = np.empty_like(block)
        sums = np.empty((len(first), len(block)))
        for index, row in enumerate(first_reciprocals):
            np.add(block, row, out=scratch)
            np.divide(1, scratch, out=scratch)
            sums[index] = scratch.sum(1)
        return sums

    starts = range(0, len(second), _BLOCK)
    worth_threads = len(first) > _BLOCK
    blocks = ordered_map(harmonic_sums, starts) if worth_threads else map(harmonic_sums, starts)
    totals = first.sum(1, dtype=float)[:, None] + second.sum(1, dtype=float)
    return np.maximum(totals - 4 * np.hstack(list(blocks)), 0)


def agreement(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The share of equal bits between every two rows of packed bits: float64 (m, n). Unrelated rows give about 0.5."""
    first_signs = _unpack_signs(first)
    second_signs = _unpack_signs(second)
    bits = first_signs.shape[1]
    return 0.5 + (first_signs @ second_signs.T).astype(float) / (2 * bits)


def _unpack_signs(packed: np.ndarray) -> np.ndarray:
    return 2 * np.unpackbits(packed, axis=1).astype(np.float32) - 1


def nearest(template: np.ndarray, templates: np.ndarray, count: int) -> np.ndarray:
    """The indices of the `count` rows of packed bits that are closest by Hamming distance, the closest first."""
    return nearest_to_any(template[None], templates, count)


def nearest_to_any(queries: np.ndarray, templates: np.ndarray, count: int) -> np.ndarray:
    """As `nearest`, by each template's distance to the closest of several `queries`, uint8 (m, bytes)."""
    import faiss

    rows = np.ascontiguousarray(templates)

    def search(some_queries: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        threads = faiss.omp_get_max_threads()
        faiss.omp_set_num_threads(1)  # for this thread alone. OpenMP's own threads would hang a forked process.
        try:
            return faiss.knn_hamming(some_queries, rows, min(count, len(rows)))
        finally:
            faiss.omp_set_num_threads(threads)  # this may be the caller's thread

    # Cores share the queries. Were they to share the templates, each would keep a heap for every query.
    parts = np.array_split(queries, min(cores(), len(queries)))
    distances, found = map(np.concatenate, zip(*ordered_map(search, parts), strict=True))
    could_be_nearest = distances <= distances[:, -1].min()  # one query alone has enough as near as its last
    distances, found = distances[could_be_nearest], found[could_be_nearest]
    by_distance = found[np.lexsort((found, distances))]
    _, firsts = np.unique(by_distance, return_index=True)
    return by_distance[np.sort(firsts)[:count]]
