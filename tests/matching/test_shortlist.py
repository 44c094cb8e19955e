import cmath
import math
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from sclera_keras import Gallery
from sclera_keras.eye import Description, Iris, Quality
from sclera_keras.matching import shortlist
from sclera_keras.matching.features import Features
from sclera_keras.protection.bsif import Bsif
from sclera_keras.protection.keys import Key

FORMAT1 = Path(__file__).parents[1] / "stored" / "format1"
ROW_BYTES = 8 + 87
STRANGERS = 450  # more than a shortlist holds


def plain_landmarks(features):
    """The numbers of the first 48 keypoints that lie 14 px or more from each one chosen before."""
    chosen = []
    for number, point in enumerate(features.points):
        if len(chosen) < 48 and all(abs(point - features.points[other]) >= 14 for other in chosen):
            chosen.append(number)
    return chosen


def plain_rough_score(probe, reference):
    votes = []
    for number in plain_landmarks(reference):
        cosines = probe.descriptors @ reference.descriptors[number].astype(float) / 127**2
        # The logarithm of a similarity's factor is its log scale + i × its rotation.
        votes.append((cmath.log(probe.points[cosines.argmax()] / reference.points[number]), cosines.max() ** 3))
    plausible = [motion for motion, _ in votes if abs(motion.real) < 0.45 and abs(motion.imag) < 0.65]
    totals = [sum(weight for other, weight in votes if abs(other - motion) < 0.06) for motion in plausible]
    return max(totals, default=0)


def summaries_of(templates):
    return np.stack([np.frombuffer(shortlist.landmarks(template), np.uint8) for template in templates])


@pytest.mark.parametrize("count", [0, 1, 30, 480])
def test_a_summary_is_the_first_48_keypoints_that_lie_apart_padded_with_zeros(random_features, count):
    features = random_features(np.random.default_rng(count), count)
    rows = features.rows()[plain_landmarks(features)]
    assert shortlist.landmarks(features) == rows.tobytes().ljust(48 * ROW_BYTES, b"\0")


def test_a_released_template_gives_the_released_summary(released):
    for name in ("ann_0", "ann_1", "bob_0", "bob_1"):
        features = Features.from_bytes(released[f"{name}.detail"].tobytes())
        assert shortlist.landmarks(features) == released[f"{name}.summary"].tobytes()


def test_rough_scores_agree_with_a_plain_version(random_features):
    rng = np.random.default_rng(0)
    probe = random_features(rng, 80)
    references = []
    for _ in range(70):  # more than one chunk
        count = rng.integers(80)
        motion = complex(rng.uniform(-0.7, 0.7), rng.uniform(-1, 1)) + rng.normal(0, 0.04, (count, 2)) @ [1, 1j]
        descriptors = probe.descriptors[:count] * rng.uniform(0.5, 1, (count, 1))
        references.append(Features(np.complex64(probe.points[:count] * np.exp(motion)), np.int8(descriptors), gaze=0j))
    expected = [plain_rough_score(probe, reference) for reference in references]
    np.testing.assert_allclose(shortlist.rough_scores(probe, summaries_of(references)), expected, atol=1e-4)
    assert min(expected) == 0
    assert max(expected) > 10


@pytest.mark.parametrize("factor", [1.5, 1 / 1.5, cmath.rect(1, math.radians(35)), cmath.rect(1, math.radians(-35))])
def test_every_landmark_votes_at_the_full_matchers_limits(random_features, factor):
    reference = random_features(np.random.default_rng(0), 200)
    probe = replace(reference, points=reference.points * np.complex64(factor))
    assert shortlist.rough_scores(probe, summaries_of([reference])) == pytest.approx([48], rel=0.02)


def test_a_probe_with_no_keypoints_scores_zero(random_features):
    rng = np.random.default_rng(0)
    summaries = summaries_of([random_features(rng, 50)] * 3)
    assert shortlist.rough_scores(random_features(rng, 0), summaries).tolist() == [0, 0, 0]


def crowded_gallery(kind, folder, strangers, own=None):
    """A released gallery whose one eye comes after the strangers. Rows go in by SQL, since enrolling is slow."""
    path = shutil.copy(FORMAT1 / f"{kind}.db", folder)
    with closing(sqlite3.connect(path)) as connection, connection:
        own = own or connection.execute("SELECT summary, detail FROM templates").fetchone()
        rows = [(f"stranger {number}", *template) for number, template in enumerate(strangers)]
        connection.execute("DELETE FROM templates")
        connection.executemany("INSERT INTO templates (id, summary, detail) VALUES (?, ?, ?)", [*rows, ("own", *own)])
    return path


def assert_found_through_a_shortlist(gallery, probe):
    candidates = gallery.identify(probe, top=1000)
    assert [candidate.id for candidate in candidates if candidate.match] == ["own"]
    assert len(candidates) == 400


def test_a_search_of_more_scleras_than_the_shortlist_holds_finds_the_right_one(released, random_features, tmp_path):
    rng = np.random.default_rng(0)
    strangers = [random_features(rng, 60) for _ in range(STRANGERS)]
    rows = [(shortlist.landmarks(stranger), stranger.to_bytes()) for stranger in strangers]
    own = (released["ann_0.summary"].tobytes(), released["ann_0.detail"].tobytes())
    probe = Description(
        descriptor=released["descriptors"][1],
        pattern=released["patterns"][1],
        gaze="straight",
        iris=Iris(*released["irises"][1]),
        quality=Quality(*released["measures"][1], reason=""),
        fingerprint=str(released["fingerprint"]),
    )
    assert_found_through_a_shortlist(Gallery(crowded_gallery("sclera", tmp_path, rows, own)), probe)


def test_so_does_a_search_of_periocular_histograms(tmp_path):
    rng = np.random.default_rng(0)
    probe = Bsif()(FORMAT1 / "own.jpg")
    rows = [(rng.permutation(probe.features).astype("<f4").tobytes(), b"") for _ in range(STRANGERS)]
    assert_found_through_a_shortlist(Gallery(crowded_gallery("periocular", tmp_path, rows)), probe)


@pytest.mark.parametrize(("scheme", "bits"), [("ksh", 256), ("keyed", 4096)])
def test_so_does_a_search_of_full_length_hashes(tmp_path, scheme, bits):
    rng = np.random.default_rng(0)
    rows = [(rng.bytes(bits // 8), b"") for _ in range(STRANGERS)]
    gallery = Gallery(crowded_gallery(scheme, tmp_path, rows), Key.load(FORMAT1 / f"{scheme}.key"))
    assert_found_through_a_shortlist(gallery, Bsif()(FORMAT1 / "own.jpg"))
