"""Marks and worse cameras, from the photograph to a gallery's decision."""

from itertools import combinations

import numpy as np
import pytest

from sclera_keras import Gallery, Pipeline
from sclera_keras.datasets.synthetic import mark_patterns
from sclera_keras.datasets.synthetic.degradation import Degradation
from sclera_keras.datasets.synthetic.marks import Ink, Mark
from sclera_keras.errors import FingerprintMismatch
from sclera_keras.matching import geometric
from sclera_keras.matching.features import extract
from sclera_keras.pipeline.graph import pattern
from tests.samples import FAST

GRID = Mark.of(mark_patterns.grid, Ink((60, 60, 60), 0.45), np.random.default_rng(0), softness=0.7)
BRANCHES = Mark.of(mark_patterns.branches, Ink((60, 60, 60), 0.45), np.random.default_rng(5), softness=0.7)
BLUE_FIBRES = Mark.of(mark_patterns.fibres, Ink((20, 40, 200), 0.4), np.random.default_rng(4), softness=0.7)


@pytest.fixture(scope="module")
def eyes(shoot):
    """Two photographs each of three eyes, which all lie alike in the frame."""
    return [[shoot(subject, number).image for number in range(2)] for subject in range(3)]


def score_without_the_frame(first, second):
    """As a gallery of the first release scores, whose templates do not say where the iris was."""
    return geometric.score(extract(first.pattern), extract(second.pattern))


@pytest.mark.parametrize("mark", [GRID, BRANCHES, BLUE_FIBRES], ids=["grid", "branches", "blue fibres"])
@pytest.mark.parametrize("preset", ["robust", "fast"])
def test_under_one_mark_the_pattern_alone_keeps_strangers_out_and_lets_owners_in(request, preset, mark, eyes):
    pipeline = request.getfixturevalue(preset)
    marked = [[pipeline.describe(mark.apply(image)) for image in own] for own in eyes]
    assert max(score_without_the_frame(first[0], second[0]) for first, second in combinations(marked, 2)) < 15
    assert min(pipeline.compare(*own) for own in marked) > 15


def test_a_template_that_holds_a_mark_lets_no_stranger_in(robust, fast, eyes, monkeypatch, tmp_path):
    monkeypatch.setattr(pattern, "MIN_MARKED_SCLERA", np.inf)
    first_release = Pipeline.from_preset(FAST, runtime="tensorflow")
    (ann, ann_again), _, (bob, _) = ([BRANCHES.apply(image) for image in own] for own in eyes)
    enrolled = first_release.describe(ann)
    assert score_without_the_frame(enrolled, first_release.describe(bob)) > 30
    monkeypatch.undo()

    gallery = Gallery(tmp_path / "eyes.db")
    gallery.enroll("ann", enrolled)
    for pipeline in (robust, fast):
        assert not gallery.verify("ann", pipeline.describe(bob))
        assert score_without_the_frame(enrolled, pipeline.describe(bob)) < 15
    assert gallery.verify("ann", robust.describe(ann_again)).score > gallery.verify("ann", robust.describe(bob)).score


@pytest.mark.parametrize("blur", [8, 14])
def test_noise_does_not_hide_that_a_picture_is_far_out_of_focus(robust, eyes, blur):
    camera = Degradation(blur=blur, noise=3, jpeg_quality=85)
    reasons = [robust.describe(camera.apply(own[0], np.random.default_rng(0))).quality.reason for own in eyes]
    assert reasons == ["blurred"] * 3


def test_an_owner_gets_in_from_a_front_camera(robust, eyes):
    camera = Degradation(zoom=105 / 300, blur=0.6, noise=2, jpeg_quality=85)
    probes = [robust.describe(camera.apply(own[1], np.random.default_rng(0))) for own in eyes]
    references = [robust.describe(own[0]) for own in eyes]
    matches = [[robust.compare(probe, reference) > 15 for reference in references] for probe in probes]
    np.testing.assert_array_equal(matches, np.eye(3))


def test_a_macro_with_the_lower_lid_pulled_down_is_usable_and_matches(robust, eyes, shoot):
    macro = robust.describe(shoot(0, 2, size=(900, 700), lid_pull=4.5).image)
    assert robust.compare(macro, robust.describe(eyes[0][0])) > 15 > robust.compare(macro, robust.describe(eyes[1][0]))


def test_descriptors_of_two_presets_are_never_compared(robust, fast, segnet, eyes):
    new, old, papers = (pipeline.describe(eyes[0][0]) for pipeline in (robust, fast, segnet))
    assert robust.compare(new, old) == fast.compare(old, new) > 50
    for pair, matcher in [((new, old), "scleranet"), ((new, papers), "geometric"), ((old, papers), "geometric")]:
        with pytest.raises(FingerprintMismatch):
            robust.compare(*pair, matcher)
