import base64
import struct

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from sclera_keras.matching.code import CODE_LENGTH
from sclera_keras.serving import templates

CODE = np.random.default_rng(0).normal(size=CODE_LENGTH).astype(np.float32)
PLACE = np.float32([-0.1, 0.02, 0.15, 3, 0.2, -0.1])


@pytest.fixture(scope="module")
def template():
    return templates.to_text(CODE, PLACE, "ours").numpy()


def reason_for(text):
    codes, _, reasons = templates.from_text(tf.constant([text]), ["earlier", "ours"])
    assert codes.numpy().any() == (reasons[0] == "")
    return reasons[0].numpy().decode()


def test_a_template_has_the_manuals_fields_and_is_read_back(template):
    version, fingerprint, content, _ = template.decode("ascii").split(":")
    numbers = list(struct.unpack("<3864b6f", base64.urlsafe_b64decode(content)))
    levels, place = numbers[:-6], numbers[-6:]
    assert (version, fingerprint, place) == ("vessel-code-1", "ours", PLACE.tolist())
    np.testing.assert_allclose(levels, CODE * 127 / np.abs(CODE).max(), atol=0.501)
    codes, places, _ = templates.from_text(tf.constant([template]), ["ours"])
    assert codes.numpy().tolist() == [levels]
    assert places.numpy().tolist() == [PLACE.tolist()]


@pytest.mark.parametrize("ending", [b"\n", b"\r\n", b"  "])
def test_a_line_end_or_padding_is_ignored(template, ending):
    assert reason_for(template + ending) == ""


@pytest.mark.parametrize(("fingerprint", "reason"), [("earlier", ""), ("other", "fingerprint_mismatch")])
def test_only_the_presets_own_fingerprints_are_read(fingerprint, reason):
    assert reason_for(templates.to_text(CODE, PLACE, fingerprint).numpy()) == reason


def test_a_later_version_and_a_code_of_another_length_are_refused(monkeypatch):
    assert reason_for(templates.to_text(CODE[:-2], PLACE, "ours").numpy()) == "damaged_template"
    with monkeypatch.context() as patch:
        patch.setattr(templates, "VERSION", "vessel-code-2")
        later = templates.to_text(CODE[:-2], PLACE, "ours").numpy()
    assert reason_for(later) == "fingerprint_mismatch"


@given(st.integers(-40, 40) | st.integers(0, 5000), st.integers(0, 3), st.binary(max_size=3))
def test_any_change_is_damage(template, start, removed, added):
    start %= len(template)
    changed = template[:start] + added + template[start + removed :]
    assert reason_for(changed) == ("" if changed.strip() == template else "damaged_template")
