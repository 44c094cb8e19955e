"""The released presets and template versions give what they gave at release.

Each step starts from the stored result of the step before it, so that rounding cannot add up. The tolerances are a few
times what changed between oneDNN on and off, and between OpenCV with and without AVX.
"""

import sqlite3
import struct
from contextlib import closing
from dataclasses import astuple
from pathlib import Path

import numpy as np
import pytest

from sclera_keras import Gallery, Recogniser
from sclera_keras.matching import geometric
from sclera_keras.matching.features import Features
from sclera_keras.matching.matchers import KEYPOINTS_ALONE
from sclera_keras.protection.bsif import Bsif
from sclera_keras.protection.keys import Key
from sclera_keras.traits import trait_named, trait_of
from sclera_keras.traits.fused import Both
from tests.samples import sql, stored, stored_eyes

HERE = Path(__file__).parent
NAMES = ["ann_0", "ann_1", "bob_0", "bob_1"]
PHOTOGRAPHS = [HERE / "readings1" / f"{name}.jpg" for name in NAMES]
POINT = np.dtype([("position", "<c8"), ("descriptor", "i1", 87)])  # spelt out, since it is the stored format
both_presets = pytest.mark.parametrize("preset", ["fast", "segnet"])


def enrolled(samples, folder, key=None, version=None):
    """A gallery of the samples, and each one's summary and detail as the file holds them."""
    gallery = Gallery(folder / "eyes.db", key)
    if version:
        Gallery.create(gallery.path, trait_of(samples[0]))
        sql(gallery.path, "UPDATE settings SET value = ? WHERE name = 'template_version'", f'"{version}"')
    for name, sample in zip(NAMES, samples, strict=True):
        gallery.enroll(name, sample, force=True)
    with closing(sqlite3.connect(gallery.path)) as connection:
        return gallery, connection.execute(
            "SELECT summary, detail FROM templates JOIN summaries USING (number) ORDER BY number"
        ).fetchall()


def every_score(gallery, samples):
    return [[gallery.verify(name, sample, threshold=0).score for sample in samples] for name in NAMES]


def assert_same_points(ours, theirs):
    """Rounding may swap two points of equal strength, or drop the weakest."""
    ours, theirs = np.frombuffer(ours, POINT), np.frombuffer(theirs, POINT)
    assert len(ours) == pytest.approx(len(theirs), rel=0.01)
    distances = np.abs(ours["position"][:, None] - theirs["position"])
    in_both = distances.min(1) < 1e-3
    assert in_both.mean() > 0.95
    partners = distances.argmin(1)[in_both]
    assert np.abs(partners - np.flatnonzero(in_both)).mean() < 1.5
    assert np.abs(ours["descriptor"][in_both].astype(int) - theirs["descriptor"][partners]).mean() < 0.04


@both_presets
def test_a_photograph_gives_the_same_eye(on_tensorflow, preset):
    pipeline = on_tensorflow(preset)
    for path, before, sclera in zip(PHOTOGRAPHS, stored_eyes(preset), stored(preset)["scleras"], strict=True):
        eye = pipeline(path)
        assert before.fingerprint in (eye.fingerprint, *eye.matches)
        assert (eye.gaze, eye.quality.reason) == (before.gaze, "")
        assert eye.iris == pytest.approx(before.iris, abs=1e-2)
        assert astuple(eye.quality)[:6] == pytest.approx(astuple(before.quality)[:6], rel=2e-3)
        if preset == "fast":  # segnet has a new ScleraNET, and no gallery stores descriptors
            np.testing.assert_allclose(eye.descriptor, before.descriptor, atol=3e-4)
        assert (eye.sclera != sclera).sum() <= 5
        difference = np.abs(eye.pattern.astype(int) - before.pattern)
        assert (difference > 0).sum() < 2000 and (difference > 1).sum() < 200


@both_presets
def test_on_litert_a_photograph_gives_the_same_scores_against_the_stored_templates(request, preset):
    pipeline = request.getfixturevalue(preset)
    enrolled = list(map(KEYPOINTS_ALONE.template, stored_eyes(preset)))
    scores = [KEYPOINTS_ALONE.scores(KEYPOINTS_ALONE.template(pipeline(path)), enrolled) for path in PHOTOGRAPHS]
    others = ~np.eye(len(NAMES), dtype=bool)
    assert np.array(scores)[others] == pytest.approx(stored(preset)["scores"][others], rel=0.08, abs=2)


def test_a_gallery_of_the_first_segnet_is_read_by_todays_with_no_flag(segnet, tmp_path):
    gallery = Gallery(tmp_path / "eyes.db")
    gallery.enroll("ann", stored_eyes("segnet")[0], source={"preset": "segnet"})
    door = Recogniser(gallery.path, open_pipeline={"segnet": segnet}.get)
    for path, before in zip(PHOTOGRAPHS[1:], stored_eyes("segnet")[1:], strict=True):
        today, then = door.verify("ann", path), gallery.verify("ann", before)
        assert today.match == then.match == path.stem.startswith("ann")
        assert today.score == pytest.approx(then.score, rel=0.08, abs=2)


@both_presets
def test_a_pattern_gives_the_same_template_and_summary(preset, tmp_path):
    _, rows = enrolled(stored_eyes(preset), tmp_path, version="vessel-features-1")
    for name, (summary, detail) in zip(NAMES, rows, strict=True):
        summary_before, detail_before = (stored(preset)[f"{name}.{part}"].tobytes() for part in ("summary", "detail"))
        assert np.frombuffer(detail, "<c8", 1) == pytest.approx(np.frombuffer(detail_before, "<c8", 1), abs=1e-6)
        assert_same_points(detail[8:], detail_before[8:])
        assert len(summary) == len(summary_before) == 48 * POINT.itemsize
        assert_same_points(summary, summary_before)


@pytest.mark.parametrize(("name", "version"), [("sclera", "vessel-features"), ("both", "vessels-and-bsif")])
def test_version_2_is_version_1_with_the_iris_and_scores_unmarked_eyes_alike(name, version):
    eyes = stored_eyes()
    samples = (
        eyes if name == "sclera" else [Both(eye, Bsif()(path)) for eye, path in zip(eyes, PHOTOGRAPHS, strict=True)]
    )
    first, second = (trait_named(name, f"{version}-{number}") for number in (1, 2))
    old, new = ([trait.encode(sample) for sample in samples] for trait in (first, second))
    for before, after, eye in zip(old, new, eyes, strict=True):
        assert after == (before.summary, before.detail + struct.pack("<5f", *eye.iris, 0, 0), b"")
        assert second.scores(after, new).tolist() == first.scores(before, old).tolist()


def test_version_3_holds_all_of_version_2_and_scores_alike():
    second, third = (trait_named("sclera", f"vessel-features-{number}") for number in (2, 3))
    old, new = ([trait.encode(eye) for eye in stored_eyes()] for trait in (second, third))
    assert [each.detail for each in new] == [b"".join(each) for each in old]
    assert third.scores(third.probe(stored_eyes()[0]).template, new).tolist() == second.scores(old[0], old).tolist()


def test_version_4_is_version_3_with_a_dense_map_after_the_landmarks():
    third, fourth = (trait_named("sclera", f"vessel-features-{number}") for number in (3, 4))
    old, new = (trait.encode(stored_eyes()[0]) for trait in (third, fourth))
    landmarks = 48 * POINT.itemsize
    rows, columns = struct.unpack_from("<HH", new.detail, landmarks)
    assert new.summary == old.summary
    assert new.detail[:landmarks] + new.detail[landmarks + 12 + rows * columns :] == old.detail


def test_version_4_gives_the_same_scores():
    trait = trait_named("sclera", "vessel-features-4")
    ann, *others = map(trait.encode, stored_eyes())
    assert trait.scores(ann, others).tolist() == pytest.approx([111.9, 1.6, 0.8], rel=0.03, abs=1)


@both_presets
def test_two_templates_give_the_same_score(preset):
    features = [Features.from_bytes(stored(preset)[f"{name}.detail"].tobytes()) for name in NAMES]
    scores = [[geometric.score(first, second) for second in features] for first in features]
    np.testing.assert_allclose(scores, stored(preset)["scores"], atol=1e-6)


@pytest.mark.parametrize("kind", ["periocular", "ksh", "keyed"])
def test_a_photograph_gives_the_same_periocular_template_and_scores(kind, tmp_path):
    key = None if kind == "periocular" else Key.load(HERE / "format1" / f"{kind}.key")
    samples = [Bsif()(path) for path in PHOTOGRAPHS]
    gallery, rows = enrolled(samples, tmp_path, key)
    for name, (summary, detail) in zip(NAMES, rows, strict=True):
        ours, before = np.frombuffer(summary, np.uint8), stored(kind)[f"{name}.summary"]
        assert not detail
        if key:
            assert np.unpackbits(ours ^ before).mean() <= 0.004
        else:  # at most ten of a bank's 16,384 pixels change their code
            assert np.abs(ours.view("<f4") - before.view("<f4")).sum() <= 5 * 20 / 16_384
    np.testing.assert_allclose(every_score(gallery, samples), stored(kind)["scores"], atol=0.005)


def test_both_traits_are_stored_and_fused_as_they_were(tmp_path):
    samples = [Both(eye, Bsif()(path)) for eye, path in zip(stored_eyes("fast"), PHOTOGRAPHS, strict=True)]
    gallery, rows = enrolled(samples, tmp_path, version="vessels-and-bsif-1")
    detail, before, histograms = rows[0][1], stored("both")["ann_0.detail"].tobytes(), 4 * 10_240
    np.testing.assert_allclose(*(np.frombuffer(blob[:histograms], "<f4") for blob in (detail, before)), atol=2e-4)
    assert_same_points(detail[histograms + 8 :], before[histograms + 8 :])

    (tmp_path / "plain").mkdir()
    eyes = [sample.eye for sample in samples]
    vessels_alone = every_score(enrolled(eyes, tmp_path / "plain", version="vessel-features-3")[0], eyes)
    periocular_part = np.subtract(every_score(gallery, samples), vessels_alone)
    np.testing.assert_allclose(periocular_part, stored("both")["scores"] - stored("fast")["scores"], atol=0.02)
