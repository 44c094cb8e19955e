"""What 0.2.0 stores: the gallery, the key and the preset in format 2, and each of its template versions."""

import json
import shutil

import pytest

from sclera_keras import Gallery, Pipeline, Recogniser
from sclera_keras.protection.keys import Key
from sclera_keras.traits import TRAITS
from tests.samples import STORED

FOLDER = STORED / "release2"
EXPECTED = json.loads((FOLDER / "expected.json").read_bytes())
KINDS = [name for name in EXPECTED if name != "preset"]


@pytest.mark.parametrize("kind", KINDS)
def test_a_gallery_and_its_key_decide_as_they_did(tmp_path, robust, kind):
    key = FOLDER / f"{kind}.key"
    gallery = shutil.copy(FOLDER / f"{kind}.db", tmp_path)
    recogniser = Recogniser(gallery, key if key.exists() else None, open_pipeline=lambda name: robust)
    assert recogniser.gallery.settings()["template_version"] == EXPECTED[kind]["template_version"]
    for probe, expected in EXPECTED[kind]["decisions"].items():
        decision = recogniser.verify("007", STORED / probe)
        assert decision.threshold == pytest.approx(expected["threshold"])
        # Another processor's rounding can move a vessel match or two.
        tolerance = {"rel": 0.15, "abs": 3} if expected["threshold"] > 10 else {"rel": 0.08}
        assert decision.score == pytest.approx(expected["score"], **tolerance)
        assert recogniser.identify(STORED / probe)[0].id == "007"
    assert not key.exists() or Key.load(key).trait == recogniser.gallery.settings()["trait"]


def test_a_preset_with_limits_and_a_users_model_opens_whole():
    pipeline = Pipeline.from_preset(FOLDER / "preset")
    eye = pipeline.describe(STORED / "format1" / "own.jpg")
    assert eye.fingerprint == EXPECTED["preset"]["fingerprint"]
    assert eye.descriptor[:8].tolist() == pytest.approx(EXPECTED["preset"]["descriptor"], abs=1e-3)
    assert pipeline.limits.min_iris_width == 70 and pipeline.preset.matches == ("0123456789abcdef",)


def test_every_template_version_has_an_example():
    stored = {Gallery(path).checked_settings().template_version for path in STORED.glob("*/*.db")}
    assert stored == {trait.version for trait in TRAITS}
