"""A preset's limits, and the earlier presets that it names."""

import json
from dataclasses import replace

import pytest

from sclera_keras import Gallery, Pipeline, Recogniser
from sclera_keras.errors import DamagedFile, FingerprintMismatch
from sclera_keras.pipeline.limits import Limits
from sclera_keras.pipeline.methods import with_method
from sclera_keras.pipeline.presets import Preset, templates_match
from sclera_keras.pipeline.retired import retired_presets
from sclera_keras.protection.bsif import Bsif
from sclera_keras.traits.fused import Both
from tests.samples import STORED, sql, stored_eyes

ANN = STORED / "readings1" / "ann_1.jpg"
ROBUST, FAST, SEGNET = (Preset.load(name) for name in ("robust", STORED / "fast", "segnet"))
SECOND_RELEASE = "cc895fc8dfc1e4ef"  # the fingerprint of its `robust`


def test_limits_are_saved_and_obeyed_and_leave_the_fingerprint_alone(tiny_preset, tmp_path):
    tiny = Preset.load(tiny_preset)
    assert tiny.limits == Limits()
    replace(tiny, limits=Limits(min_found_iris_width=10_000, min_brightness=2)).save(tmp_path)
    eye = Pipeline.from_preset(tmp_path).describe(ANN)
    assert (eye.quality.reason, eye.fingerprint) == ("too_dark", tiny.fingerprint)


@pytest.mark.parametrize("limits", [{"min_sharpness": "0.3"}, {"min_sharpness": float("nan")}, {"sharpness": 0.3}, []])
def test_a_limit_that_is_misspelt_or_no_number_is_refused(tiny_preset, tmp_path, limits):
    Preset.load(tiny_preset).save(tmp_path)
    manifest = tmp_path / "preset.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"limits": limits}))
    with pytest.raises(DamagedFile, match="the preset is damaged"):
        Preset.load(tmp_path)


def test_another_sclera_method_is_not_held_to_this_ones_certainty():
    assert with_method(FAST, "sclera", "uss").limits == Limits() != FAST.limits
    assert with_method(FAST, "vessels", "agt").limits == FAST.limits


def test_the_shipped_presets_name_every_retired_one_and_a_changed_preset_names_none():
    retired = tuple(preset.fingerprint for preset in retired_presets())
    assert ROBUST.matches == retired[:2] == (stored_eyes("fast")[0].fingerprint, SECOND_RELEASE)
    assert SEGNET.matches == retired[2:] == (stored_eyes("segnet")[0].fingerprint,)
    assert with_method(ROBUST, "vessels", "agt").matches == ()
    fingerprints = [ROBUST.fingerprint, *retired, SEGNET.fingerprint, "0123", "4567"]
    families = [0, 0, 0, 1, 1, 2, 3]
    assert [[templates_match(first, second) for second in fingerprints] for first in fingerprints] == [
        [first == second for second in families] for first in families
    ]


def test_an_empty_gallery_that_notes_a_retired_preset_is_filled_by_the_default(robust, tmp_path):
    gallery = Gallery.create(tmp_path / "eyes.db", source={"preset": "fast"})
    Recogniser(gallery.path, open_pipeline={"robust": robust}.get).enroll("ann", ANN)
    assert gallery.settings()["preset"] == "robust"


@pytest.mark.parametrize("trait", ["sclera", "both"])
def test_a_gallery_made_under_fast_is_read_by_the_default_with_no_flag(robust, tmp_path, trait):
    def sample(eye, path):
        return Both(eye, Bsif()(path)) if trait == "both" else eye

    gallery = Gallery(tmp_path / "eyes.db")
    gallery.enroll("ann", sample(stored_eyes()[0], ANN.with_name("ann_0.jpg")), source={"preset": "fast"})
    settings = gallery.settings()
    assert gallery.verify("ann", sample(robust.describe(ANN), ANN))

    door = Recogniser(gallery.path, open_pipeline={"robust": robust}.get)
    assert door.verify("ann", ANN) and not door.verify("ann", ANN.with_name("bob_0.jpg"))
    door.enroll("bob", ANN.with_name("bob_0.jpg"))
    assert gallery.settings() == settings
    readers = [fingerprint[:16] for (fingerprint,) in sql(gallery.path, "SELECT fingerprint FROM templates")]
    assert readers == [FAST.fingerprint, ROBUST.fingerprint]
    assert gallery.verify("bob", sample(stored_eyes()[3], ANN.with_name("bob_1.jpg")))
    with pytest.raises(FingerprintMismatch):
        gallery.verify("ann", sample(stored_eyes("segnet")[0], ANN))


def test_a_fused_gallery_still_needs_its_own_filters(robust, tmp_path):
    gallery = Gallery(tmp_path / "eyes.db")
    gallery.enroll("ann", Both(stored_eyes()[0], Bsif()(ANN)))
    with pytest.raises(FingerprintMismatch):
        gallery.verify("ann", Both(robust.describe(ANN), replace(Bsif()(ANN), fingerprint="other")))


def test_a_call_that_changes_the_default_preset_still_reads_the_gallery_that_it_filled(tmp_path):
    def filled_with(copies):
        earlier = replace(FAST, settings=replace(FAST.settings, augmented_copies=copies, augmentation_seed=3))
        gallery = Gallery(tmp_path / f"{copies}.db")
        gallery.enroll("ann", replace(stored_eyes()[0], fingerprint=earlier.fingerprint))
        return gallery

    eye = Pipeline.from_preset(augment=1, seed=3).describe(ANN)
    assert filled_with(1).verify("ann", eye)
    with pytest.raises(FingerprintMismatch):
        filled_with(2).verify("ann", eye)
