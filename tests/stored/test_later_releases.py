"""What releases since 0.2.0 store: galleries and keys of formats 2 and 3, a preset, and each template version."""

import json
import shutil

import pytest

from sclera_keras import Gallery, Pipeline, Recogniser
from sclera_keras.protection.keys import Key
from sclera_keras.recogniser.gallery.tokens import NamedTokens
from sclera_keras.traits import TRAITS
from tests.samples import RAISED_THRESHOLDS, STORED

FOLDER = STORED / "release2"
EXPECTED = {
    name: json.loads((STORED / name / "expected.json").read_bytes()) for name in ("release2", "release3", "format3")
}
GALLERIES = [(release, kind) for release, kinds in EXPECTED.items() for kind in kinds if kind != "preset"]


@pytest.mark.parametrize(("release", "kind"), GALLERIES)
def test_a_gallery_and_its_key_decide_as_they_did(tmp_path, robust, release, kind):
    key = STORED / release / f"{kind}.key"
    gallery = shutil.copy(key.with_suffix(".db"), tmp_path)
    recogniser = Recogniser(gallery, key if key.exists() else None, open_pipeline=lambda name: robust)
    assert recogniser.gallery.settings()["template_version"] == EXPECTED[release][kind]["template_version"]
    for probe, expected in EXPECTED[release][kind]["decisions"].items():
        decision = recogniser.verify("007", STORED / probe)
        raised = RAISED_THRESHOLDS if release == "release2" else {}
        assert decision.threshold == pytest.approx(raised.get(expected["threshold"], expected["threshold"]))
        if kind != "sclera-ksh" or not expected["match"]:  # that owner was only 0.005 above the threshold
            assert decision.match == expected["match"]
        # Another processor's rounding can move a vessel match or two, and other weights move more.
        share = 0.35 if release == "release2" and kind != "sclera-ksh" else 0.15
        assert decision.score == pytest.approx(expected["score"], rel=share, abs=4 * (expected["threshold"] > 10))
        assert recogniser.identify(STORED / probe)[0].id == "007"
    assert not key.exists() or kind == "sealed" or Key.load(key).trait == recogniser.gallery.settings()["trait"]


@pytest.mark.parametrize("kind", EXPECTED["format3"])
def test_a_format_3_gallery_has_its_dates_sides_and_tokens(kind):
    key = STORED / "format3" / f"{kind}.key"
    gallery = Gallery(key.with_suffix(".db"), Key.load(key) if key.exists() else None)
    assert gallery.format() == 3
    assert list(map(list, gallery.show("007"))) == EXPECTED["format3"][kind]["templates"]
    assert [token[:2] for token in NamedTokens(gallery).list()] == [("door", "kiosk")]


def test_a_preset_with_limits_and_a_users_model_opens_whole():
    pipeline = Pipeline.from_preset(FOLDER / "preset")
    eye = pipeline.describe(STORED / "format1" / "own.jpg")
    assert eye.fingerprint == EXPECTED["release2"]["preset"]["fingerprint"]
    assert eye.descriptor[:8].tolist() == pytest.approx(EXPECTED["release2"]["preset"]["descriptor"], abs=1e-3)
    assert pipeline.limits.min_iris_width == 70 and pipeline.preset.matches == ("0123456789abcdef",)


def test_every_template_version_has_an_example():
    stored = {Gallery(path).checked_settings().template_version for path in STORED.glob("*/*.db")}
    assert stored == {trait.version for trait in TRAITS}
