"""A rough geometric score, quick enough to sift a whole gallery before the full matcher sees the best of it."""

import numpy as np

from sclera_keras.io.parallel import ordered_map
from sclera_keras.matching.features import DESCRIPTOR_NORM, DESCRIPTOR_SIZE, POINT, Features

# Stored summaries depend on these two.
LANDMARKS = 48
_MIN_SEPARATION = 14.0  # window pixels

# A little wider than the full matcher's limits of 1.5× and 35°.
_MAX_LOG_SCALE = 0.45
_MAX_ROTATION = 0.65  # radians
_VOTE_RADIUS = 0.06  # in the plane of log scale and rotation
_VOTE_POWER = 3  # of a match's cosine, so that poor matches count for little
_CHUNK = 64  # eyes at a time, to stay in the processor's cache


def landmarks(features: Features) -> bytes:
    """A template's strongest few keypoints, well spread: `LANDMARKS` rows of `POINT`, padded to 4,560 bytes."""
    chosen: list[int] = []
    suppressed = np.zeros(len(features.points), bool)
    while len(chosen) < LANDMARKS and not suppressed.all():
        strongest_left = int(suppressed.argmin())
        chosen.append(strongest_left)
        suppressed |= np.abs(features.points - features.points[strongest_left]) < _MIN_SEPARATION
    rows = np.zeros(LANDMARKS, POINT)
    rows[: len(chosen)] = features.rows()[chosen]
    return rows.tobytes()


def rough_scores(probe: Features, summaries: np.ndarray, any_rotation: bool = False) -> np.ndarray:
    """Score a probe against one or more rows of `landmarks`, uint8 (templates, 4560), from 0 to about `LANDMARKS`.

    Each landmark, with its nearest descriptor in the probe, votes for a scale and a rotation about the iris. The
    score is the weight of the votes around the best plausible motion.
    """
    if not len(probe.points):
        return np.zeros(len(summaries))
    probe_descriptors = probe.descriptors.T.astype(np.float32) / DESCRIPTOR_NORM**2

    def score_chunk(start: int) -> np.ndarray:
        rows = summaries[start : start + _CHUNK].view(POINT)  # (templates, LANDMARKS)
        cosines = rows["descriptor"].reshape(-1, DESCRIPTOR_SIZE).astype(np.float32) @ probe_descriptors
        partners = cosines.argmax(1)
        weights = cosines[np.arange(len(partners)), partners].reshape(rows.shape) ** _VOTE_POWER
        return _best_vote(rows["position"], probe.points[partners].reshape(rows.shape), weights, any_rotation)

    return np.concatenate(list(ordered_map(score_chunk, range(0, len(summaries), _CHUNK))))


def _best_vote(
    reference_points: np.ndarray, probe_points: np.ndarray, weights: np.ndarray, any_rotation: bool
) -> np.ndarray:
    """From three arrays (templates, LANDMARKS) of matches to each template's score."""
    with np.errstate(divide="ignore", invalid="ignore"):  # padding lies at 0, and agrees with nothing
        factors = probe_points / reference_points
        log_scales = np.log(np.abs(factors))
        rotations = np.angle(factors)
        scale_gaps = log_scales[:, :, None] - log_scales[:, None]
        rotation_gaps = rotations[:, :, None] - rotations[:, None]
        agreeing = np.square(scale_gaps) + np.square(rotation_gaps) < _VOTE_RADIUS**2
    votes = np.einsum("tij,tj->ti", agreeing.astype(np.float32), weights)
    plausible = (np.abs(log_scales) < _MAX_LOG_SCALE) & (any_rotation | (np.abs(rotations) < _MAX_ROTATION))
    return (plausible * votes).max(1)
