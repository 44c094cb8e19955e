from dataclasses import dataclass

import keras
import numpy as np
from sklearn.decomposition import PCA

from sclera_keras.pipeline.presets import Network
from sclera_keras.training.material import Workspace
from sclera_keras.training.objectives import MapPair
from sclera_keras.training.pools import Pool
from sclera_keras.training.whitening import Whitening, within_class_whitening


def test_differences_within_a_class_come_out_white_in_the_span_of_the_principal_components():
    rng = np.random.default_rng(0)
    pairs = (rng.normal(size=(400, 1, 9)) + rng.normal(size=(400, 2, 9)) * np.geomspace(0.1, 3, 9)) @ rng.random((9, 9))
    projection = within_class_whitening(pairs, size=4, shrinkage=0)
    differences = (pairs[:, 0] - pairs[:, 1]) @ projection
    np.testing.assert_allclose(differences.T @ differences / 800, np.eye(4), atol=1e-8)
    components = PCA(4).fit(pairs.reshape(-1, 9)).components_
    np.testing.assert_allclose(components.T @ components @ projection, projection, atol=1e-8)


@dataclass(frozen=True)
class Spots:
    """Eyes that differ only in where their spots are, which a global mean cannot see."""

    def prepare(self, count, workspace):
        return self

    def __len__(self):
        return 150

    def read(self, index, rng):
        spots = np.kron(np.random.default_rng(index).random((8, 12)) < 0.2, np.ones((8, 8)))
        return MapPair(np.uint8(150 * spots + rng.uniform(0, 100, (2, 64, 96))), np.zeros(2, np.int32))


def test_a_whitened_scleranet_tells_new_eyes_apart_and_names_the_gaze_as_before(tmp_path):
    keras.utils.set_random_seed(0)
    design = Network("scleranet", {"identities": None, "input_shape": [64, 96, 1], "width": 0.25})
    before = design.with_weights_of(design.build())
    after = Whitening(Pool(Spots())).fit(before, Workspace(tmp_path), seed=0)

    maps = np.stack([Spots().read(index, np.random.default_rng(index)).maps for index in range(200, 220)]) / 255
    old, new = (network.build()(maps.reshape(40, 64, 96, 1)) for network in (before, after))
    descriptors = keras.utils.normalize(new["descriptor"].numpy())
    cosines = descriptors[::2] @ descriptors[1::2].T
    assert cosines.diagonal().min() > 0.6 > cosines[~np.eye(20, dtype=bool)].max()
    assert np.abs(new["gaze"] - old["gaze"]).max() < 0.3 * np.ptp(old["gaze"], axis=0).max()
