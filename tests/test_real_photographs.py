import io
from dataclasses import replace
from functools import partial
from itertools import combinations
from operator import itemgetter

import cv2
import numpy as np
import pytest

from experiments.benchmarks.baselines import RETINAL, chase_auc
from experiments.benchmarks.close_ups.conditions import marks
from experiments.real_data import chase, macros
from sclera_keras import Gallery, Pipeline
from sclera_keras.datasets import read_dataset
from sclera_keras.datasets.synthetic.degradation import Degradation
from sclera_keras.io import images
from sclera_keras.metrics import Overlap, Scores, summarise_masks
from sclera_keras.pipeline.classical import VESSEL_METHODS
from sclera_keras.protection.bsif import Bsif
from sclera_keras.protection.distances import chi2

CLOSEUPS = ["eye_with_vessels.png", "eye_anterior_view.png"]


@pytest.mark.parametrize(("preset", "least"), [("robust", 0.885), ("fast", 0.88), ("segnet", 0.85)])
def test_sclera_f1_on_the_london_test_subjects(request, real_data, preset, least):
    pipeline = request.getfixturevalue(preset)
    records = [record for record in read_dataset(real_data / "london") if record.masks and int(record.subject) >= 126]
    overlaps = [Overlap.of(pipeline.probability(r.path, "sclera") > 0.5, r.masks["sclera"].read()) for r in records]
    assert len(overlaps) > 35 and summarise_masks(overlaps)["mean"]["f1"] >= least


@pytest.mark.parametrize("preset", ["robust", "fast", "segnet"])
def test_no_whole_face_is_taken_for_a_close_up(request, real_data, preset):
    pipeline = request.getfixturevalue(preset)
    faces = [path for path in sorted(real_data.glob("faces/london/*.jpg")) if int(path.stem[:3]) >= 126]
    assert len(faces) > 35 and [path.name for path in faces if pipeline.describe(path).quality.usable] == []


def test_the_test_macros_are_segmented_and_those_that_show_an_iris_are_usable_strangers(robust, real_data):
    labelled = macros("test")
    eyes = [robust(macro.photograph) for macro in labelled]
    overlaps = [
        Overlap.of(eye.sclera, images.read_mask(macro.sclera_mask)) for eye, macro in zip(eyes, labelled, strict=True)
    ]
    assert summarise_masks(overlaps)["mean"]["f1"] >= 0.92
    assert [eye.quality.reason for eye in eyes] == ["" if macro.ellipse else "no_iris" for macro in labelled]
    assert "left" not in {eye.side for eye in eyes}
    assert np.nanmax([robust.compare(*pair) for pair in combinations(eyes, 2)]) < 15


@pytest.mark.parametrize(("zoom", "quality"), [(2, 90), (3, 60)])
def test_enlarged_eyes_that_show_no_vessels_are_refused(robust, real_data, zoom, quality):
    camera = Degradation(enlargement=zoom, jpeg_quality=quality)
    crops = [images.read_image(path) for path in sorted(real_data.glob("london/1[2-9]?/*_s_2.png"))[-38:]]
    usable = [robust.describe(camera.apply(crop, np.random.default_rng(0))).quality.usable for crop in crops]
    assert sum(usable) <= 0.1 * len(crops)


def marked_macros(mark):
    return [marks()[mark](images.read_image(macro.photograph), None, None) for macro in macros("train")[:5]]


def test_red_handwriting_is_refused(robust, real_data):
    assert {robust.describe(image).quality.reason for image in marked_macros("red handwriting")} == {"overlaid"}


def test_segnet_refuses_a_mark_that_only_the_default_preset_can_see(segnet, real_data):
    alone = Pipeline(replace(segnet.preset, is_judged=False))
    passed = [image for image in marked_macros("unseen: soft grey contours") if alone.describe(image).quality.usable]
    assert {segnet.describe(image).quality.reason for image in passed} == {"overlaid"}


def retaken(image):
    """Turned, zoomed, skewed, lit from one side under other light, and compressed."""
    rows, columns = image.shape[:2]
    move = np.vstack([cv2.getRotationMatrix2D((columns / 2, rows / 2), 8, 1.1), [1e-4, 0, 1]]) * [[1.4], [1.4], [1]]
    warped = cv2.warpPerspective(
        image, move, (int(1.4 * columns), int(1.4 * rows)), None, cv2.INTER_CUBIC, cv2.BORDER_REFLECT
    )
    light = np.linspace(0.7, 1, warped.shape[1])[:, None] * [1, 0.95, 0.85]
    relit = (255 * (warped / 255 * light) ** 1.15).astype(np.uint8)
    return images.read_image(io.BytesIO(images.encode_jpeg(relit, 80)))


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("preset", ["robust", "fast"])
def test_a_real_closeup_matches_itself_retaken_or_mirrored_and_never_the_other(
    request, preset, real_data, tmp_path, order
):
    read = request.getfixturevalue(preset).describe
    own, other = (images.read_image(real_data / "closeups" / name) for name in CLOSEUPS[::order])
    gallery = Gallery(tmp_path / "gallery.db")
    gallery.enroll("own", read(own))
    decisions = [
        gallery.verify("own", read(image)).match for image in (retaken(own), own[:, ::-1], other, other[:, ::-1])
    ]
    assert decisions == [True, True, False, False]


def test_chi2_tells_the_london_pairs_apart(real_data):
    bsif, smiling = Bsif(), sorted(real_data.glob("london/*/*_2.png"))
    probes = np.stack([bsif(path).features for path in smiling])
    references = np.stack([bsif(path.with_stem(path.stem[:-1] + "1")).features for path in smiling])
    scores, same = -chi2(references, probes), np.eye(len(smiling), dtype=bool)
    assert len(smiling) > 200 and Scores(scores[same], scores[~same]).eer <= 0.01


def test_bcosfire_is_within_a_hundredth_of_its_published_auc_on_chase_db1(real_data, monkeypatch):
    monkeypatch.setenv("SCLERA_KERAS_DATA", str(real_data))
    trace = partial(VESSEL_METHODS["bcosfire"], **RETINAL["bcosfire"])
    assert chase_auc(trace, (chase("train") + chase("test"))[::4]) == pytest.approx(0.9487, abs=0.01)


def test_evaluate_scores_gives_the_known_answers_of_bob_and_pyeer(run, real_data):
    bob, pyeer = real_data / "scores" / "bob", real_data / "scores" / "pyeer"
    counts = itemgetter("false_matches", "impostor", "misses", "genuine")
    development = run("evaluate", "scores", bob / "dev-1.txt", "--json").json
    assert development["threshold"] == pytest.approx(-8.025286e-03) and development["failures_to_acquire"]
    assert counts(development) == (31, 495, 28, 451)
    test = run("evaluate", "scores", bob / "test-1.txt", f"--threshold={development['threshold']}", "--json").json
    assert counts(test) == (27, 479, 29, 473)

    files = ["--genuine", pyeer / "exp1_true.txt", "--impostor", pyeer / "exp1_false.txt"]
    assert run("evaluate", "scores", *files, "--json").json["eer"] == pytest.approx(0.0809, abs=1e-4)
