from dataclasses import replace
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import pytest

from sclera_keras.datasets.synthetic import Capture, Identity
from sclera_keras.datasets.synthetic.view import View
from sclera_keras.eye import WINDOW, WINDOW_IRIS
from sclera_keras.matching.features import Features, extract


@pytest.fixture(scope="session")
def true_pattern():
    """Renders the pattern that perfect networks would give."""

    @cache
    def true_pattern(subject, gaze="straight", off_centre=0, vessels_of=None, **pose):
        vessels = None if vessels_of is None else Identity.draw(3, vessels_of).vessels
        identity = Identity.draw(3, subject, vessels=vessels)
        pose = {"iris_width": WINDOW_IRIS, "roll": 0.0, "centre": (0, 0), "size": WINDOW[::-1]} | pose
        pose = Capture.draw(np.random.default_rng(subject), gaze).with_pose(**pose).pose
        centre = np.array(WINDOW[::-1]) / 2 - View(identity, pose).iris_centre + off_centre
        view = View(identity, replace(pose, centre=tuple(centre)))
        strength = cv2.GaussianBlur(view.vessel_layers[2], (0, 0), 0.8)
        return (view.sclera_mask * (1 + 254 * strength)).astype(np.uint8)

    return true_pattern


@pytest.fixture(scope="session")
def rendered(true_pattern):
    """The features of eight rendered eyes."""
    return [extract(true_pattern(subject)) for subject in range(8)]


@pytest.fixture(scope="session")
def released():
    """What the first release made of `ann_0`, `ann_1`, `bob_0` and `bob_1`."""
    with np.load(Path(__file__).parents[1] / "stored" / "readings1" / "fast.npz") as arrays:
        return dict(arrays)


@pytest.fixture(scope="session")
def random_features():
    """Draws keypoints on a ring about the iris, with descriptors that are unrelated."""

    def random_features(rng, count):
        points = rng.uniform(130, 330, count) * np.exp(2j * np.pi * rng.random(count))
        descriptors = rng.normal(size=(count, 87))
        descriptors *= 127 / np.linalg.norm(descriptors, axis=1, keepdims=True)
        return Features(points.astype(np.complex64), descriptors.round().astype(np.int8), gaze=0j)

    return random_features
