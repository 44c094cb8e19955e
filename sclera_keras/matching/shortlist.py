"""A rough geometric score, quick enough to sift a whole gallery before the full matcher sees the best of it."""

import numpy as np

from sclera_keras.io.parallel import ordered_map
from sclera_keras.matching.features import POINT, Features

LANDMARKS = 48
_APART = 14.0  # window pixels between landmarks
_AGREEING = 0.06  # radians of roll, and the logarithm of a zoom
_CHUNK = 64  # eyes at a time, to stay in the processor's cache


def landmarks(features: Features) -> bytes:
    """The strongest few points, well spread, padded with zeros to one length."""
    chosen: list[int] = []
    taken = np.zeros(len(features.points), bool)
    while len(chosen) < LANDMARKS and not taken.all():
        chosen.append(int(taken.argmin()))
        taken |= np.abs(features.points - features.points[chosen[-1]]) < _APART
    rows = np.zeros(LANDMARKS, POINT)
    rows[: len(chosen)] = features.rows()[chosen]
    return rows.tobytes()


def rough_scores(probe: Features, summaries: np.ndarray) -> np.ndarray:
    """For each row of stored `landmarks`, how many have a nearest match in `probe` at much the same roll and zoom."""
    if not len(probe.points):
        return np.zeros(len(summaries))
    descriptors = probe.descriptors.T.astype(np.float32) / 127**2

    def score(start: int) -> np.ndarray:
        rows = summaries[start : start + _CHUNK].view(POINT)
        likeness = rows["descriptor"].reshape(-1, len(descriptors)).astype(np.float32) @ descriptors
        partner = likeness.argmax(1)
        likest = likeness[np.arange(len(partner)), partner].reshape(rows.shape)
        with np.errstate(divide="ignore", invalid="ignore"):  # padding lies at 0, and agrees with nothing
            ratio = probe.points[partner].reshape(rows.shape) / rows["place"]
            zoom, roll = np.log(np.abs(ratio)), np.angle(ratio)
            apart = np.square(zoom[:, :, None] - zoom[:, None]) + np.square(roll[:, :, None] - roll[:, None])
        plausible = (np.abs(zoom) < 0.45) & (np.abs(roll) < 0.65)
        return (plausible * np.einsum("eij,ej->ei", (apart < _AGREEING**2).astype(np.float32), likest**3)).max(1)

    return np.concatenate(list(ordered_map(score, range(0, len(summaries), _CHUNK))))
