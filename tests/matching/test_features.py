import struct
from dataclasses import replace

import numpy as np
import pytest

from sclera_keras.errors import DamagedFile
from sclera_keras.matching import flat_map, sphere
from sclera_keras.matching.features import Features, extract


def test_a_released_pattern_gives_the_released_keypoints_and_descriptors(released):
    before = Features.from_bytes(released["bob_1.detail"].tobytes())
    features = extract(released["patterns"][3])
    assert len(features.points) == len(before.points) == 480
    assert features.gaze == pytest.approx(before.gaze, abs=1e-6)
    # Another processor's rounding may swap two keypoints of equal strength, or drop the weakest.
    _, ours, theirs = np.intersect1d(features.points, before.points, return_indices=True)
    assert len(ours) > 0.95 * 480
    assert np.abs(ours - theirs).mean() < 1.5
    assert np.abs(features.descriptors[ours].astype(int) - before.descriptors[theirs]).mean() < 0.03


def test_a_template_is_stored_as_its_gaze_and_then_each_keypoint_with_its_descriptor(random_features):
    features = replace(random_features(np.random.default_rng(0), 3), gaze=0.25 - 0.5j)
    expected = struct.pack("<2f", 0.25, -0.5)
    for point, descriptor in zip(features.points, features.descriptors, strict=True):
        expected += struct.pack("<2f87b", point.real, point.imag, *descriptor)
    assert features.to_bytes() == expected

    read = Features.from_bytes(expected)
    assert read.gaze == features.gaze
    np.testing.assert_array_equal(read.points, features.points, strict=True)
    np.testing.assert_array_equal(read.descriptors, features.descriptors, strict=True)


@pytest.mark.parametrize("length", [0, 7, 9, 95, 8 + 94, 8 + 96])
def test_a_template_of_an_impossible_length_is_damaged(length):
    with pytest.raises(DamagedFile):
        Features.from_bytes(bytes(length))


def test_a_sclera_with_no_vessels_gives_an_empty_template(released):
    features = extract((released["patterns"][0] > 0).astype(np.uint8))
    assert features.points.shape == (0,)
    assert features.descriptors.shape == (0, 87)
    # As numbers, since the sign of a zero depends on NumPy's version.
    assert (
        np.frombuffer(features.to_bytes(), "<c8").tolist() == np.frombuffer(released["ann_0.detail"], "<c8", 1).tolist()
    )


def test_nothing_is_seen_on_the_far_side_of_the_eyeball():
    pattern = np.zeros((512, 768), np.uint8)
    pattern[:40, :40] = 255  # a corner of the window, which lies off the eyeball
    pattern[200:300, 150:250] = 255
    features = extract(pattern)
    in_window = sphere.to_window(features.points, features.gaze)
    assert len(in_window) > 0
    assert np.abs(in_window - (200 + 250j)).max() < 75


def test_printing_a_template_shows_none_of_it(random_features):
    assert repr(random_features(np.random.default_rng(0), 3)) == "Features(gaze=0j)"


@pytest.mark.parametrize(("top", "bottom"), [(0, 0), (0, 90), (2, 9), (130, 390), (420, 510), (0, 512)])
def test_skipping_empty_rows_changes_no_bit_of_the_flat_map(top, bottom, monkeypatch):
    pattern = np.zeros((512, 768), np.uint8)
    pattern[top:bottom, 100:700] = np.random.default_rng(top).integers(1, 256, (bottom - top, 600))
    skipping = flat_map._strength_and_mask(pattern)
    monkeypatch.setattr(flat_map, "_ROW_MARGIN", len(pattern))
    np.testing.assert_array_equal(skipping, flat_map._strength_and_mask(pattern))
    assert skipping[..., 1].any() == (bottom > top)
