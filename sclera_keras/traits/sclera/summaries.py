"""The summary that a search of vessel codes goes by: 1,024 bits of the coarse code, for each side of the iris."""

import numpy as np

from sclera_keras.matching.code import COARSE_LENGTH, VesselField
from sclera_keras.protection.distances import nearest_to_any
from sclera_keras.protection.rotation import Rotation

SUMMARY_BYTES = 256
CODE_SHORTLIST = 1000  # docs/results.md gives the share of matches that it keeps


class Summariser:
    """Makes and searches summaries under one `secret`."""

    def __init__(self, secret: bytes) -> None:
        self._rotation = Rotation(secret, "coarse vessel code", COARSE_LENGTH, 8 * SUMMARY_BYTES // 2)

    def summary_of(self, field: VesselField) -> bytes:
        """That of one eye's `field`."""
        return self._rotation.hash(field.coarse_code()).tobytes()

    def queries(self, pattern: np.ndarray, any_way_up: bool = False) -> np.ndarray:
        """Each side of a level `pattern`, in each pose: uint8 (n, 128).

        For `any_way_up` it is also overturned, and not shifted: only strong matches clear that threshold.
        """
        patterns = [pattern, pattern[::-1].copy()] if any_way_up else [pattern]
        poses = [VesselField(each).coarse_poses(shifted=not any_way_up) for each in patterns]
        return self._rotation.hash(np.concatenate(poses))

    def shortlist(self, pattern: np.ndarray, summaries: np.ndarray, any_way_up: bool) -> np.ndarray:
        """See `Trait.shortlist`. Each side of the level `pattern` is set against both, which finds its mirror too."""
        if len(summaries) <= CODE_SHORTLIST:
            return np.arange(len(summaries))
        queries = self.queries(pattern, any_way_up)
        sides = nearest_to_any(queries, summaries.reshape(2 * len(summaries), -1), CODE_SHORTLIST)
        return np.array(list(dict.fromkeys((sides // 2).tolist())))
