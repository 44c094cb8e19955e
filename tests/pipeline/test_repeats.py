import numpy as np
import pytest

from experiments.benchmarks.close_ups.unseen_marks import honeycomb
from sclera_keras.datasets.synthetic.marks import Ink, Mark
from sclera_keras.eye import WINDOW
from sclera_keras.io import images
from sclera_keras.pipeline import repeats
from sclera_keras.pipeline.graph import repeats as in_graph
from tests.samples import STORED, crazed, stored_eyes


def striped(pattern):
    return np.where((pattern > 0) & (np.arange(WINDOW[1]) % 37 < 3), 200, pattern).astype(np.uint8)


def test_stripes_repeat_and_vessels_and_an_irregular_web_do_not():
    for eye in stored_eyes():
        assert repeats.repetition(striped(eye.pattern)) > repeats.MAX_REPETITION > repeats.repetition(eye.pattern)
        assert repeats.repetition(crazed(eye.pattern)) < repeats.MAX_REPETITION


def test_the_graph_measures_the_same():
    pattern, speck = stored_eyes()[0].pattern, np.zeros(WINDOW, np.uint8)
    speck[100:118, 100:118] = 9
    for each in (pattern, striped(pattern), speck, np.zeros(WINDOW, np.uint8), np.ones(WINDOW, np.uint8)):
        assert float(in_graph.repetition(each)) == pytest.approx(repeats.repetition(each), rel=0.03, abs=0.05)


def test_the_autocorrelation_is_that_of_a_plain_sum():
    plane = np.random.default_rng(0).normal(size=(40, 90)).astype(np.float32)
    found = repeats._autocorrelation(plane)[repeats.MAX_SHIFT :, repeats.MAX_SHIFT :]
    assert found[7, 60] == pytest.approx((plane[7:, 60:] * plane[:-7, :-60]).sum(), abs=1e-2)


def test_an_eye_behind_faint_red_netting_is_refused_here_and_by_an_export(robust, predict):
    netting = Mark.of(honeycomb, Ink((190, 40, 45), 0.18), np.random.default_rng(0), 0.7)
    marked = netting.apply(images.read_image(STORED / "readings1" / "ann_0.jpg"))
    eye = robust.describe(marked)
    assert eye.quality.vessel_content > robust.limits.min_vessel_content
    assert eye.quality.reason == "overlaid"
    assert predict([images.encode_png(marked)], "describe")["reason"].tolist() == [b"overlaid"]
