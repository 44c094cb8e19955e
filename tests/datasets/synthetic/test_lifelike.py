"""Lifelike eyes, marks and worse cameras."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from sclera_keras.cli.data import _MARKS
from sclera_keras.datasets.synthetic import Capture, Identity, Vessels, lifelike, render
from sclera_keras.datasets.synthetic.degradation import Degradation
from sclera_keras.datasets.synthetic.mark_patterns import PATTERNS
from sclera_keras.datasets.synthetic.marks import Ink, Mark
from sclera_keras.eye import GAZES
from sclera_keras.io import images

PLAIN = Capture.draw(np.random.default_rng(0), "straight", (450, 320)).with_pose(iris_width=170, centre=(225, 130))


@settings(max_examples=10)
@given(st.integers(0, 10**6), st.sampled_from(GAZES), st.booleans(), st.sampled_from([0, 4]))
def test_masks_are_consistent_and_a_seed_decides_the_picture(seed, gaze, spectacles, lid_pull):
    def shoot():
        capture = lifelike.capture(np.random.default_rng(seed), gaze, (300, 170))
        return render(lifelike.identity(seed, 1), replace(capture, spectacles=spectacles).with_pose(lid_pull=lid_pull))

    shot = shoot()
    assert shot.jpeg == shoot().jpeg and shot.sclera.any() and shot.iris.any()
    assert not (shot.sclera & shot.iris).any() and not (shot.vessels & ~shot.sclera).any()


def test_lifelike_vessels_are_fainter_than_the_plain_ones():
    def depth(draw, subject):
        veined, bloodless = (render(draw(0, subject, vessels=vessels), PLAIN) for vessels in (None, Vessels.none()))
        return np.mean(1 - veined.image[veined.vessels, 1] / (bloodless.image[veined.vessels, 1] + 1e-3))

    faint, plain = (
        np.mean([depth(draw, subject) for subject in range(3)]) for draw in (lifelike.identity, Identity.draw)
    )
    assert 0.01 < faint < 0.8 * plain


def test_a_pulled_lid_shows_the_sclera_under_the_iris():
    level, pulled = (render(lifelike.identity(0, 1), PLAIN.with_pose(lid_pull=pull)) for pull in (0, 4))
    lowest = [np.flatnonzero(shot.sclera.any(1))[-1] for shot in (level, pulled)]
    assert lowest[1] - lowest[0] == pytest.approx(4 * 170 / 11.8, rel=0.25)


def test_the_conjunctiva_slides_at_the_fornix_and_neither_at_the_limbus_nor_in_depth():
    vessels = Vessels.grow_lifelike(np.random.default_rng(0))
    moves = np.linalg.norm(vessels.slid((0.3, 0)) - vessels.ends, axis=-1)[:, 0]
    height = vessels.ends[:, 0, 2]
    assert not moves[vessels.deep].any() and moves[height > 10.7].max() < 0.02
    assert moves[~vessels.deep & (height < 3)].mean() == pytest.approx(0.3, rel=0.2)


@pytest.mark.parametrize("kind", PATTERNS)
def test_each_kind_of_mark_covers_some_of_a_picture_and_differs_by_seed(kind):
    first, again, other = (Mark.draw(np.random.default_rng(seed), kind).cover for seed in (0, 0, 1))
    assert 0.001 < first.mean() / 255 < 0.7 and np.array_equal(first, again) and not np.array_equal(first, other)


def test_ink_goes_on_as_pillow_composites_it():
    rng = np.random.default_rng(0)
    image, cover = rng.integers(0, 256, (9, 9, 3), np.uint8), rng.integers(0, 128, (9, 9), np.uint8)
    expected = Image.composite(Image.new("RGB", (9, 9), (200, 30, 90)), Image.fromarray(image), Image.fromarray(cover))
    np.testing.assert_allclose(Ink((200, 30, 90), 0.5).apply(image, 2 * cover / 255), np.int16(expected), atol=1)


@pytest.mark.parametrize("grain", [0, 0.7])
def test_a_degraded_picture_has_the_size_and_the_noise_that_were_asked_for(grain):
    grey = np.full((400, 600, 3), 128, np.uint8)
    degraded = Degradation(zoom=0.25, blur=0.6, noise=3, grain=grain).apply(grey, np.random.default_rng(0))
    assert degraded.shape == (100, 150, 3)
    assert (degraded.mean(), degraded.std()) == pytest.approx((128, 3), abs=0.15)


def test_synth_puts_one_mark_on_every_photograph_and_none_on_a_mask(run, tmp_path):
    assert tuple(PATTERNS) == _MARKS
    options = ["--identities", 1, "--per-gaze", 1, "--size", 300, 170]
    for name, more in {"plain": [], "lifelike": ["--lifelike"], "marked": ["--lifelike", "--mark", "shapes"]}.items():
        run("synth", "--out", tmp_path / name, *options, *more)
    plain, unmarked, marked = (tmp_path / name / "1" for name in ("plain", "lifelike", "marked"))
    assert (plain / "1L_s_1.jpg").read_bytes() != (unmarked / "1L_s_1.jpg").read_bytes()
    assert (marked / "1L_s_1_vessels.png").read_bytes() == (unmarked / "1L_s_1_vessels.png").read_bytes()
    mark = Mark.draw(np.random.default_rng(0), "shapes")
    for name in ("1L_s_1.jpg", "1L_u_1.jpg"):
        before, after = (images.read_image(folder / name).astype(int) for folder in (unmarked, marked))
        assert np.abs(after - mark.apply(before)).mean() < 0.6 * np.abs(after - before).mean()
    run("synth", "--out", tmp_path / "no", "--layout", "cross-eyed", "--lifelike", status=2)


def test_yellowing_and_freckles_show_on_the_sclera_and_the_grey_ring_on_the_iris_alone():
    bare = replace(Identity.draw(0, 1), iris=np.full(3, 0.03))
    before = render(bare, PLAIN)

    def change(where, **weathering):
        after = render(replace(bare, **weathering), PLAIN)
        assert np.array_equal(after.vessels, before.vessels)
        return (after.image.astype(int) - before.image)[where].mean(0)

    red, _, blue = change(before.sclera, yellowing=1)
    assert blue < red - 15
    assert change(before.sclera, freckles=1).max() < -2
    assert change(before.iris, arcus=0.9).min() > 5 > np.abs(change(before.sclera, arcus=0.9)).max()


def test_a_strained_eye_looks_far_up_or_down_and_may_hide_its_iris():
    poses = [lifelike.strained(PLAIN, np.random.default_rng(seed)).pose for seed in range(40)]
    assert min(pose.pitch for pose in poses) < -20 < 40 < max(pose.pitch for pose in poses)
    rolled_up = render(Identity.draw(0, 1), PLAIN.with_pose(pitch=48, lid_droop=7, lid_pull=4))
    assert rolled_up.iris.sum() < 0.05 * rolled_up.sclera.sum()


def test_a_digital_zoom_adds_pixels_and_video_compression_takes_detail():
    image, rng = render(Identity.draw(0, 1), PLAIN).image[:319], np.random.default_rng(0)
    assert Degradation(zoom=0.2, enlargement=3).apply(image, rng).shape == (192, 270, 3)
    mild, harsh = (np.abs(Degradation(h264_crf=crf).apply(image, rng) - np.int16(image)).mean() for crf in (12, 40))
    assert 0 < mild < 0.7 * harsh < 5
