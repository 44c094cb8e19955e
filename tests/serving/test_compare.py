"""Enrolling and verifying with an export alone."""

import base64
import json
import re
from pathlib import Path

import numpy as np
import pytest
import requests
import tensorflow as tf

from sclera_keras.io import images
from sclera_keras.io.cutting import Cut, turn
from sclera_keras.serving import templates
from sclera_keras.serving.answers import description_of
from sclera_keras.serving.scoring import THRESHOLD
from tests.samples import STORED


@pytest.fixture(scope="module")
def enrolled(predict, shoot):
    """The templates of eyes 0 and 1."""
    return predict([shoot(0).jpeg, shoot(1).jpeg], "describe")["template"]


def png(image):
    return images.encode_png(np.ascontiguousarray(image))


def tilted(image, degrees):
    rows, columns = image.shape[:2]
    return Cut(complex(columns, rows) / 2, turn(-degrees), (rows, columns)).of(image)


def test_scores_and_matches_are_those_of_pythons_code_matcher(predict, robust, shoot):
    askew = tilted(shoot(0, 1).image, 17 - robust.describe(shoot(0, 1).image).tilt)
    files = [shoot(0).jpeg, png(askew), shoot(1).jpeg, shoot(1, 1, size=(701, 433)).jpeg]
    described = predict(files, "describe")
    eyes = [
        description_of({name: batch[number] for name, batch in described.items()})._replace(tilt=float(tilt))
        for number, tilt in enumerate(described["tilt"])
    ]
    assert described["usable"].all()
    assert described["tilt"] == pytest.approx([robust.describe(file).tilt for file in files], abs=4)

    pairs = [(probe, stored) for stored in range(4) for probe in range(4) if probe != stored]
    answers = predict(
        [files[probe] for probe, _ in pairs], "compare", template=[described["template"][each] for _, each in pairs]
    )
    assert answers.keys() == {"score", "match", "usable", "reason"}
    expected = [robust.compare(eyes[probe], eyes[stored], "code") for probe, stored in pairs]
    assert answers["score"] == pytest.approx(expected, abs=0.1)
    assert answers["match"].tolist() == [probe // 2 == stored // 2 for probe, stored in pairs]
    assert answers["usable"].all()


def test_a_mirror_image_matches_its_owner_alone(predict, enrolled, shoot):
    plain, mirrored = shoot(0, 1).jpeg, png(shoot(0, 1).image[:, ::-1])
    answers = predict([plain, mirrored, mirrored], "compare", template=enrolled[[0, 0, 1]])
    assert answers["match"].tolist() == [True, True, False]
    assert answers["score"][1] == pytest.approx(answers["score"][0] - 1, rel=0.1)


def test_an_eye_that_is_not_upright_is_refused_with_its_tilt(predict, enrolled, shoot):
    image = shoot(0, 1).image
    files = [png(each) for each in (image, np.rot90(image, -1), np.rot90(image, 2), np.rot90(image), tilted(image, 50))]
    described = predict(files, "describe")
    assert described["usable"].tolist() == [True, False, False, False, False]
    assert described["reason"][2] == b"turned"
    assert set(described["template"][1:]) == {b""}
    errors = (described["tilt"][1:] - described["tilt"][0] - [90, 180, 270, 50] + 180) % 360 - 180
    assert np.abs(errors).max() < 10
    answers = predict(files[2:3], "compare", template=enrolled[:1])
    assert [answers[name][0] for name in ("score", "match", "usable", "reason")] == [0, False, False, b"turned"]


def test_a_bad_template_or_photograph_is_refused_by_name_and_does_not_fail_its_batch(predict, enrolled, shoot):
    own, probe = enrolled[0], shoot(0, 1).jpeg
    codes, places, _ = templates.from_text(tf.constant([own]), [own.split(b":")[1].decode()])
    of_other_weights = templates.to_text(codes[0], places[0], "0123456789abcdef").numpy()
    cases = [
        (own, probe, b""),
        (of_other_weights, probe, b"fingerprint_mismatch"),
        (own[:-900], probe, b"damaged_template"),
        (b"", probe, b"damaged_template"),
        (probe, own, b"damaged_template"),
        (own, probe[:900], b"unreadable"),
        (own, png(np.zeros((300, 400, 3), np.uint8)), b"too_dark"),
    ]
    stored, files, reasons = map(list, zip(*cases, strict=True))
    answers = predict(files, "compare", template=stored)
    assert answers["reason"].tolist() == reasons
    assert answers["usable"].tolist() == answers["match"].tolist() == [not reason for reason in reasons]
    assert answers["score"][0] > THRESHOLD
    assert not answers["score"][1:].any()


def test_each_photograph_needs_a_template(predict, enrolled, shoot):
    with pytest.raises(tf.errors.InvalidArgumentError, match="give a template for each file"):
        predict([shoot(0).jpeg], "compare", template=enrolled)


def test_a_template_that_a_client_stored_still_matches(predict):
    files = [(STORED / "readings1" / name).read_bytes() for name in ("ann_1.jpg", "bob_1.jpg")]
    answers = predict(files, "compare", template=2 * [(STORED / "served" / "vessel-code-1.txt").read_bytes()])
    assert answers["usable"].all()
    assert answers["match"].tolist() == [True, False]


def test_the_manuals_rest_request_verifies_a_template_that_came_as_json(server, shoot):
    def post(body):
        with requests.Session() as session:
            session.trust_env = False
            return session.post(f"{server.url}:predict", json=body, timeout=60).json()["predictions"][0]

    first, second = (base64.b64encode(shoot(0, number).jpeg).decode() for number in range(2))
    template = post({"signature_name": "describe", "instances": [{"b64": first}]})["template"]
    page = (Path(__file__).parents[2] / "docs" / "serving.md").read_text("utf-8")
    (body,) = re.findall(r"```json\n(.*?)```", page, re.DOTALL)
    assert post(json.loads(body.replace("PHOTOGRAPH", second).replace("TEMPLATE", template)))["match"] is True
    assert f"`score` is {THRESHOLD} or more" in page
