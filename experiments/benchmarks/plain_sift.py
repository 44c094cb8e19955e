"""A plain matcher whose behaviour on real close-ups is known, used as a yardstick for how hard rendered eyes are.

With good sclera masks, on 8 real eyes looking ahead in one sitting, it found a median of 75 matches on genuine
pairs, 14 or fewer on a tenth of them and at most 6 on impostors, for an EER of 2.6 %.
"""

import cv2
import numpy as np

IRIS_WIDTH = 220

Features = tuple[np.ndarray, np.ndarray]


def ridge_map(image: np.ndarray, sclera: np.ndarray) -> np.ndarray:
    """The Hessian's larger eigenvalue on the log of green, over its local mean, as uint8."""
    green = np.log(image[..., 1].astype(np.float32) + 1)
    ridges = np.zeros_like(green)
    for sigma in (1.2, 2.2):
        smooth = cv2.GaussianBlur(green, (0, 0), sigma)
        xx, yy, xy = (cv2.Sobel(smooth, -1, dx, dy) for dx, dy in ((2, 0), (0, 2), (1, 1)))
        ridges = np.maximum(ridges, sigma**2 * ((xx + yy) / 2 + np.hypot((xx - yy) / 2, xy)))
    inside = cv2.erode(sclera.astype(np.uint8), np.ones((7, 7), np.uint8)).astype(np.float32)
    local_mean = cv2.GaussianBlur(ridges * inside, (0, 0), 15) / (cv2.GaussianBlur(inside, (0, 0), 15) + 1e-6)
    return np.clip(60 * inside * ridges / (local_mean + 1e-4), 0, 255).astype(np.uint8)


def features(image: np.ndarray, sclera: np.ndarray, iris_width: float) -> Features:
    """SIFT points and descriptors of the ridge map."""
    zoom = IRIS_WIDTH / iris_width
    image, sclera = (
        cv2.resize(pixels, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
        for pixels in (image, sclera.astype(np.uint8))
    )
    keypoints, descriptors = cv2.SIFT.create().detectAndCompute(ridge_map(image, sclera), sclera)
    return np.array([keypoint.pt for keypoint in keypoints], np.float32), descriptors


def count_matches(first: Features, second: Features) -> int:
    """Mutual matches, each place counted once, that agree on a similarity within 2x and 30 degrees."""
    (points, descriptors), (other_points, other_descriptors) = first, second
    if min(len(points), len(other_points)) < 3:
        return 0
    matcher = cv2.BFMatcher()
    back = [match.trainIdx for match in matcher.match(other_descriptors, descriptors)]
    kept = [
        (best.queryIdx, best.trainIdx)
        for best, next_best in matcher.knnMatch(descriptors, other_descriptors, 2)
        if best.distance < 0.85 * next_best.distance and back[best.trainIdx] == best.queryIdx
    ]
    pairs = np.array(list({tuple(points[a].round()): (points[a], other_points[b]) for a, b in kept}.values()))
    if len(pairs) < 3:
        return 0
    fit, inliers = cv2.estimateAffinePartial2D(pairs[:, 0].copy(), pairs[:, 1].copy(), ransacReprojThreshold=5)
    motion = 0j if fit is None else complex(fit[0, 0], fit[1, 0])
    return int(inliers.sum()) if 0.5 <= abs(motion) <= 2 and abs(np.angle(motion, deg=True)) <= 30 else 0
