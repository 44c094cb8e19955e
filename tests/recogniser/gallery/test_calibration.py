"""A threshold falls only on evidence, and never rises on a misfiled photograph."""

import shutil

import numpy as np
import pytest
from scipy import stats

from sclera_keras import Gallery, InputError
from sclera_keras.io.parallel import silently
from sclera_keras.metrics.thresholds import bound_threshold, fit_threshold
from sclera_keras.recogniser.gallery.calibration import Calibration, ScoredPairs
from sclera_keras.traits import Template, Trait
from tests.samples import texture


def labelled(eyes, photographs=2):
    return [(str(eye), texture(eye, number), f"{eye}/{number}") for eye in range(eyes) for number in range(photographs)]


@pytest.fixture
def gallery(tmp_path):
    return Gallery.create(tmp_path / "eyes.db", "periocular")


def test_a_few_people_can_raise_the_shipped_threshold_and_not_lower_it(run, photographs, tmp_path):
    gallery = Gallery.create(tmp_path / "eyes.db")
    calibrate = ["calibrate", gallery.path, photographs, "--far"]
    for insisting in ([], ["--force"]):
        assert "at least 24 eyes (both eyes of 12 people)" in run(*calibrate, 0.05, *insisting, status=2).stderr
    assert "threshold" not in gallery.settings()

    run(*calibrate, 1e-12)
    high = gallery.threshold()
    assert gallery.threshold(eyes=10) >= high + 3.5 > 15 + 3.5
    assert "lower the threshold" in run(*calibrate, 1e-11, status=2).stderr
    run(*calibrate, 1e-11, "--force")
    assert 15 < gallery.threshold() < high


def test_one_person_sets_no_threshold(run, photographs, tmp_path):
    shutil.copytree(photographs / "ann", tmp_path / "few" / "ann")
    refused = run("calibrate", Gallery.create(tmp_path / "eyes.db").path, tmp_path / "few", "--far", 0.05, status=2)
    assert "12 people" in refused.stderr


@pytest.mark.parametrize(("eyes", "far", "needed"), [(23, 0.1, "24 eyes"), (24, 1e-5, "10000 pairs")])
def test_a_first_threshold_takes_enough_eyes_and_pairs(gallery, eyes, far, needed):
    with pytest.raises(InputError, match=f"set a first threshold.*{needed}"):
        gallery.calibrate(labelled(eyes), far, force=True)
    assert "threshold" not in gallery.settings()
    assert gallery.calibrate(labelled(24), 1e-4).threshold == gallery.threshold()


@pytest.mark.parametrize("photographs", [1, 2])
def test_a_misfiled_photograph_is_named_and_nothing_is_stored(gallery, photographs):
    gallery.calibrate(labelled(26, photographs), far=0.01)
    before = gallery.threshold()
    misfiled = [*labelled(26, photographs), ("3", texture(7, 5), "odd.jpg")]
    with pytest.raises(InputError, match=r"misfiled: .*odd\.jpg"):
        gallery.calibrate(misfiled, far=0.001)
    assert gallery.threshold() == before
    assert gallery.calibrate(misfiled, far=0.0005, force=True).threshold > before


def test_a_whole_folder_that_is_filed_twice_among_few_is_noticed(run, photographs, tmp_path):
    few = shutil.copytree(photographs, tmp_path / "few", ignore=shutil.ignore_patterns("cy"))
    shutil.copytree(few / "ann", few / "anne")
    assert (
        "misfiled" in run("calibrate", Gallery.create(tmp_path / "eyes.db").path, few, "--far", 0.01, status=2).stderr
    )


@pytest.mark.parametrize("far", [0.2, 0.01, 0.001])
def test_the_bound_keeps_its_rate_for_new_people_where_a_plain_fit_often_does_not(far):
    """Some eyes resemble all others more, so that pairs which share an eye are not independent."""
    rng = np.random.default_rng(0)
    eyes = np.repeat(np.arange(24), 3)[np.transpose(np.triu_indices(72, 1))]
    eyes = eyes[eyes[:, 0] != eyes[:, 1]]
    enough = stats.norm(scale=np.sqrt(1 + 2 * 0.5**2)).isf(far)
    draws = [rng.normal(0, 0.5, 24)[eyes].sum(1) + rng.normal(size=len(eyes)) for _ in range(60)]
    bounds = np.array([bound_threshold(scores, eyes, far).value for scores in draws])
    assert np.mean(bounds >= enough) >= 0.9
    assert np.median(bounds) < enough + 1.2
    assert np.mean([fit_threshold(scores, far).value >= enough for scores in draws]) < 0.7


def test_a_calibration_counts_its_errors():
    genuine, impostor = np.array([1.0, 2, 3, 4]), np.array([0.0, 1, 2, 5, 0])
    assert Calibration.of(2, genuine, impostor) == (2, 4, 5, 0.4, 0.25)


class Numbered(Trait):
    """Each pair's score spells which two templates it was."""

    sampler = encode = None

    def scores(self, probe, references):
        return np.array([1000 * int(probe.summary) + int(reference.summary) for reference in references])


def test_calibration_scores_every_genuine_pair_and_enough_impostors():
    labels = [str(number // 3) for number in range(300)]
    templates = [Template(str(number).encode()) for number in range(300)]
    scored = ScoredPairs.of(Numbered(), labels, templates, 0.05, silently)
    assert sorted(scored.genuine) == [1000 * a + b for a in range(300) for b in range(a) if a // 3 == b // 3]
    assert all(labels[score // 1000] != labels[score % 1000] for score in scored.impostor)
    assert len(set(scored.impostor)) == len(scored.impostor) == pytest.approx(100 / 0.05, rel=0.07)
