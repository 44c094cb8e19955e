"""A plain matcher whose behaviour on real close-ups is known, used as a yardstick for how hard rendered eyes are.

With good sclera masks, on 8 real eyes looking ahead in one sitting, it found a median of 75 matches on genuine
pairs, 14 or fewer on a tenth of them and at most 6 on impostors, for an EER of 2.6 %. With other settings than those
below, it is no yardstick.
"""

from typing import NamedTuple

import cv2
import numpy as np

REAL_MEDIAN = 75
REAL_LOWEST_TENTH = 14

IRIS_WIDTH = 220  # pixels, to which every eye is scaled; the other lengths are at that scale
RIDGE_SIGMAS = (1.2, 2.2)
EROSION_SIDE = 7
LOCAL_MEAN_SIGMA = 15
MEAN_RIDGE_LEVEL = 60  # the grey level of a ridge as strong as its local mean
MAX_DISTANCE_RATIO = 0.85  # of the nearest descriptor to the next, in Lowe's ratio test
MIN_MATCHES = 3
INLIER_DISTANCE = 5
MAX_SCALE = 2
MAX_ROTATION = 30  # degrees


class Features(NamedTuple):
    """SIFT's keypoints.

    Attributes:
        points: float32 (keypoints, 2): x and y.
        descriptors: float32 (keypoints, 128). OpenCV gives None where there is no keypoint.
    """

    points: np.ndarray
    descriptors: np.ndarray


def ridge_map(image: np.ndarray, sclera: np.ndarray) -> np.ndarray:
    """The Hessian's larger eigenvalue on the log of green, over its local mean: uint8, and 0 off the sclera."""
    log_green = np.log(image[..., 1].astype(np.float32) + 1)
    ridges = np.zeros_like(log_green)
    for sigma in RIDGE_SIGMAS:
        smooth = cv2.GaussianBlur(log_green, (0, 0), sigma)
        xx = cv2.Sobel(smooth, -1, dx=2, dy=0)
        yy = cv2.Sobel(smooth, -1, dx=0, dy=2)
        xy = cv2.Sobel(smooth, -1, dx=1, dy=1)
        eigenvalue = (xx + yy) / 2 + np.hypot((xx - yy) / 2, xy)
        ridges = np.maximum(ridges, sigma**2 * eigenvalue)

    square = np.ones((EROSION_SIDE, EROSION_SIDE), np.uint8)
    interior = cv2.erode(sclera.astype(np.uint8), square).astype(np.float32)
    local_sum = cv2.GaussianBlur(ridges * interior, (0, 0), LOCAL_MEAN_SIGMA)
    local_weight = cv2.GaussianBlur(interior, (0, 0), LOCAL_MEAN_SIGMA)
    local_mean = local_sum / (local_weight + 1e-6)
    levels = MEAN_RIDGE_LEVEL * interior * ridges / (local_mean + 1e-4)
    return np.clip(levels, 0, 255).astype(np.uint8)


def features(image: np.ndarray, sclera: np.ndarray, iris_width: float) -> Features:
    """Run SIFT on the ridge map, scaled to a standard `iris_width`."""
    zoom = IRIS_WIDTH / iris_width
    image = cv2.resize(image, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    sclera = cv2.resize(sclera.astype(np.uint8), None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    keypoints, descriptors = cv2.SIFT.create().detectAndCompute(ridge_map(image, sclera), sclera)
    points = np.array([keypoint.pt for keypoint in keypoints], np.float32)
    return Features(points, descriptors)


def count_matches(first: Features, second: Features) -> int:
    """Count the mutual matches that fit one similarity, by RANSAC. 0 beyond `MAX_SCALE` or `MAX_ROTATION`."""
    if min(len(first.points), len(second.points)) < MIN_MATCHES:
        return 0
    pairs = _mutual_matches(first, second)
    if len(pairs) < MIN_MATCHES:
        return 0
    similarity, inliers = cv2.estimateAffinePartial2D(
        pairs[:, 0].copy(), pairs[:, 1].copy(), ransacReprojThreshold=INLIER_DISTANCE
    )
    if similarity is None:
        return 0
    linear = complex(similarity[0, 0], similarity[1, 0])
    scale = abs(linear)
    rotation = np.angle(linear, deg=True)
    is_plausible = 1 / MAX_SCALE <= scale <= MAX_SCALE and abs(rotation) <= MAX_ROTATION
    return int(inliers.sum()) if is_plausible else 0


def _mutual_matches(first: Features, second: Features) -> np.ndarray:
    """(matches, 2, 2): the two points of each match that is distinct, and the best both ways."""
    matcher = cv2.BFMatcher()
    best_in_first = [match.trainIdx for match in matcher.match(second.descriptors, first.descriptors)]
    by_pixel = {}  # SIFT may put several keypoints on one pixel, and they count once
    for best, runner_up in matcher.knnMatch(first.descriptors, second.descriptors, k=2):
        is_distinct = best.distance < MAX_DISTANCE_RATIO * runner_up.distance
        is_mutual = best_in_first[best.trainIdx] == best.queryIdx
        if is_distinct and is_mutual:
            point = first.points[best.queryIdx]
            by_pixel[tuple(point.round())] = (point, second.points[best.trainIdx])
    return np.array(list(by_pixel.values()))
