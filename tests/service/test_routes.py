import base64
import io
import shutil
import stat
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from prometheus_client.parser import text_string_to_metric_families

from experiments.benchmarks.pictures.footage import write_video
from sclera_keras import Recogniser, ServedPipeline
from sclera_keras.errors import NoThreshold
from sclera_keras.io.images import encode_png, read_image
from sclera_keras.recogniser.gallery.scorer import Round

STORED = Path(__file__).parents[1] / "stored" / "format1"
NO_MATCH = {"match": False, "reason": "", "advice": "", "live": False, "retake": []}


def test_a_person_is_enrolled_verified_identified_and_removed_as_a_recogniser_does(serve, new_location, eyes):
    live = serve(new_location())
    admin, (first, second, probe) = live.admin, eyes["ann"]
    assert admin.send_files("identify", probe).json()["candidates"] == []
    enrolled = admin.send_files("enroll", first, second, id="ann").json()
    assert (enrolled["enrolled"], enrolled["photographs_held"], enrolled["refused"]) == (2, 2, [])
    admin.send_files("enroll", *eyes["bob"], id="Bob")

    for file, is_match in ((probe, True), (eyes["cy"][0], False)):
        own = live.recogniser.verify("ann", file)
        expected = NO_MATCH | {"match": is_match, "score": own.score, "threshold": own.threshold}
        assert admin.send_files("verify", file, id="ann").json() == expected
    found = admin.send_files("identify", probe, top=1).json()
    assert found["match"] and found["candidates"] == [live.recogniser.identify(probe)[0]._asdict()]

    both = [{"id": "ann", "photographs": 2}, {"id": "Bob", "photographs": 3}]
    assert admin.get("/v1/ids").json() == {"eyes": both, "total": 2}
    assert admin.get("/v1/ids?search=bO").json() == {"eyes": both[1:], "total": 1}
    assert admin.get("/v1/ids?offset=1&limit=1").json() == {"eyes": both[1:], "total": 2}
    assert admin.delete("/v1/ids?id=ann&id=Bob").status_code == 422
    assert admin.delete("/v1/ids?id=ann").json() == {"id": "ann", "photographs_erased": 2}
    for gone in (admin.delete("/v1/ids?id=ann"), admin.send_files("verify", probe, id="ann")):
        assert gone.status_code == 404
        assert gone.json() == {"code": "unknown_id", "message": "nobody is enrolled under this ID"}


def test_check_gives_the_eyes_that_find_does(live, run, eyes, dark):
    (expected,) = run("find", eyes["ann"][0], "--json").json["eyes"]
    answer = live.door.send_files("check", eyes["ann"][0]).json()
    assert answer["usable"] and not answer["advice"]
    assert answer["eyes"][0].pop("sharpness") == live.recogniser.check(eyes["ann"][0]).eyes[0].sharpness
    assert answer["eyes"] == [pytest.approx({name: expected[name] for name in answer["eyes"][0]} | {"path": "0.jpg"})]
    assert live.door.send_files("check", dark, eyes["ann"][0]).json()["usable"]


@pytest.mark.parametrize("route", ["check", "verify", "enroll", "identify"])
def test_a_refusal_is_an_ordinary_answer_with_advice(live, dark, route):
    answer = live.admin.send_files(route, dark, id="ann", explain="true")
    assert answer.status_code == 200 and answer.json()["reason"] == "too_dark" and "light" in answer.json()["advice"]
    assert not any(answer.json().get(name) for name in ("match", "usable", "enrolled", "score", "explanation"))


def test_a_doubtful_enrolment_is_stored_only_by_force(live, eyes, dark):
    doubted = live.admin.send_files("enroll", eyes["ann"][2], dark, id="anne")
    assert doubted.status_code == 409 and doubted.json()["code"] == "doubtful_enrolment"
    assert [warning["code"] for warning in doubted.json()["warnings"]] == ["already_enrolled"]
    assert live.admin.send_files("enroll", eyes["bob"][0], b"text", id="bob").status_code == 422
    stranger = live.admin.send_files("enroll", eyes["bob"][0], id="ann", strict="false")
    assert (stranger.status_code, stranger.json()["warnings"][0]["code"]) == (409, "different_people")
    assert live.recogniser.gallery.ids() == {"ann": 2}
    forced = live.admin.send_files("enroll", eyes["ann"][2], dark, id="anne", force="true").json()
    assert (forced["enrolled"], forced["refused"], forced["warnings"]) == (
        1,
        ["upload.jpg"],
        doubted.json()["warnings"],
    )


def test_the_verify_token_learns_no_score_and_cannot_tell_an_unknown_id(live, eyes, dark, monkeypatch):
    rounds = []
    decide = Round.decide
    monkeypatch.setattr(Round, "decide", lambda *given: rounds.append(len(given[1])) or decide(*given))

    def seen(file, eye_id):
        rounds.clear()
        answer = live.door.send_files("verify", file, id=eye_id, explain="true", threshold="0")
        headers = {name: value for name, value in answer.headers.items() if name != "date"}
        return answer.status_code, answer.json(), headers, list(rounds)

    assert seen(eyes["ann"][2], "ann")[1] == NO_MATCH | {"match": True}
    assert seen(eyes["bob"][0], "ann")[1::2] == (NO_MATCH, [2, 2])
    for file in (eyes["bob"][0], dark, b"text"):
        assert seen(file, "nobody") == seen(file, "ann")
    assert seen(eyes["ann"][2], "nobody")[1] == NO_MATCH  # though it is ann's templates that it is set against
    live.recogniser.gallery.remove("ann")
    assert seen(eyes["ann"][2], "ann")[1] == NO_MATCH


@pytest.mark.parametrize("turn", [np.asarray, np.rot90, np.fliplr], ids=["upright", "sideways", "mirrored"])
def test_an_explanation_lays_vessels_and_matched_places_on_the_sclera(live, eyes, turn):
    probe = encode_png(np.ascontiguousarray(turn(read_image(eyes["ann"][2]))))
    answer = live.admin.post("/v1/verify?explain=true&id=ann", files={"photographs": probe}).json()
    shown = answer["explanation"]
    sclera, vessels = (np.asarray(Image.open(io.BytesIO(base64.b64decode(shown[n])))) for n in ("sclera", "vessels"))
    places = np.array(shown["places"]) @ [1, 1j]
    assert answer["match"] and len(places) > 30 and sclera.shape == (512, 768, 3)
    upright = live.recogniser.explain("ann", eyes["ann"][2])
    x, y = upright.places.round().astype(int).T
    assert np.mean(upright.vessels[y, x] > 0) > 0.95
    is_drawn = vessels[..., 3] > 0
    assert is_drawn[places.imag.round().astype(int), places.real.round().astype(int)].mean() > 10 * is_drawn.mean()
    # A mirror image is read anew, so only some of its keypoints are the same ones.
    places, share_in_both = (767 - places.conj(), 0.3) if turn is np.fliplr else (places, 0.9)
    assert np.mean(np.abs(places[:, None] - (x + 1j * y)).min(1) < 3) > share_in_both
    # Vessels are darker in green than what lies a few pixels off, so a shift of that much would show.
    green, traced = sclera[..., 1], vessels[..., 3] > 200
    beside = [np.roll(green, step, axis)[traced].mean() for step in (-3, 3) for axis in (0, 1)]
    assert green[traced].mean() < min(beside)


def test_it_takes_a_video_and_a_heic(live, eyes, tmp_path):
    import pillow_heif

    pixels = read_image(eyes["ann"][2])
    pillow_heif.from_pillow(Image.fromarray(pixels)).save(tmp_path / "eye.heic", quality=90)
    for file in (tmp_path / "eye.heic", write_video(tmp_path / "clip.mp4", [pixels] * 4)):
        answer = live.admin.send_files("verify", file, id="ann", explain="true").json()
        assert answer["match"] and answer["explanation"]["places"]
        assert live.door.send_files("check", file).json()["eyes"][0]["path"] == file.name


@pytest.mark.parametrize("kind", ["keyed", "both", "periocular-aligned"])
def test_it_serves_any_kind_of_gallery(serve, robust, eyes, tmp_path, kind):
    how = {"protect": kind, "key": tmp_path / "key"} if kind == "keyed" else {}
    trait = "sclera" if how else kind
    live = serve(Recogniser.create(tmp_path / "g.db", trait, open_pipeline=lambda name: robust, **how), threshold=None)
    if kind == "periocular-aligned":
        checked = live.door.send_files("check", eyes["ann"][0]).json()
        assert checked["reason"] == checked["eyes"][0]["reason"] == "too_close"
        return
    live.admin.send_files("enroll", *eyes["ann"][:2], id="ann")
    answer = live.admin.send_files("verify", eyes["ann"][2], id="ann", explain="true").json()
    assert answer["match"] and bool(answer["explanation"]["places"]) == (kind == "both")
    assert live.door.send_files("verify", eyes["bob"][2], id="ann").json() == NO_MATCH


def test_a_gallery_with_no_threshold_is_not_served_without_one(serve, tmp_path):
    with pytest.raises(NoThreshold):
        serve(Recogniser(tmp_path / "g.db", trait="periocular"))
    assert serve(Recogniser(tmp_path / "g.db"), threshold=-1.0).nobody.get("/healthz").status_code == 200


def test_failures_are_slowed_across_servers_for_known_and_unknown_ids_alike(serve, new_location, eyes, dark):
    location = new_location()
    servers = [serve(location), serve(location)]
    servers[0].admin.send_files("enroll", *eyes["ann"][:2], id="ann")
    for eye_id in ("ann", "nobody"):
        for number in range(5):
            assert servers[0].door.send_files("verify", dark, id=eye_id).status_code == 200
            assert servers[number % 2].door.send_files("verify", eyes["bob"][0], id=eye_id).json() == NO_MATCH
        for live in servers:
            answer = live.door.send_files("verify", eyes["ann"][2], id=eye_id)
            assert (answer.status_code, answer.json()["code"]) == (429, "too_many_failures")
            assert 0 < int(answer.headers["Retry-After"]) <= 30 and "match" not in answer.json()
    servers[0].admin.send_files("enroll", eyes["ann"][2], id="ann")
    assert servers[1].door.send_files("verify", eyes["ann"][2], id="ann").json()["match"]


def test_a_format_1_gallery_is_served_and_left_as_it_was(serve, tmp_path):
    path = Path(shutil.copy(STORED / "sclera.db", tmp_path))
    live = serve(path)
    eye_id = live.recogniser.identify(STORED / "own.jpg")[0].id
    assert live.admin.send_files("verify", STORED / "own.jpg", id=eye_id, explain="true").json()["explanation"][
        "places"
    ]
    statuses = [live.door.send_files("verify", STORED / "own.jpg", id="nobody").status_code for _ in range(6)]
    assert statuses == [200] * 5 + [429]
    assert path.read_bytes() == (STORED / "sclera.db").read_bytes()


@pytest.mark.parametrize("eye_id", ["<b>x</b>", "../a", "a'; --", "007", "é&x= %2F+👁", '"\u2028\\'])
def test_an_id_stays_that_text(serve, eyes, eye_id):
    live = serve()
    assert live.admin.send_files("enroll", eyes["ann"][0], id=eye_id).json()["id"] == eye_id
    assert live.admin.get("/v1/ids", params={"search": eye_id}).json()["eyes"][0]["id"] == eye_id
    assert live.admin.delete("/v1/ids", params={"id": eye_id}).json()["id"] == eye_id
    assert [line["id"] for line in live.audit()] == [eye_id, None, eye_id]


def test_the_audit_log_and_the_metrics_tell_each_outcome_and_nothing_private(live, eyes, dark):
    for file in (eyes["ann"][2], eyes["bob"][0], dark, b"secret-bytes"):
        live.door.send_files("verify", file, id="ann")
    live.nobody.send_files("verify", dark, id="ann")
    live.nobody.get("/secret-path")
    lines = live.audit()
    assert [line["outcome"] for line in lines] == ["match", "no_match", "refused", "unreadable", "unauthorized"]
    assert {(line["route"], line["id"], line["role"]) for line in lines[:4]} == {("/v1/verify", "ann", "verify")}
    assert set(lines[0]) == {
        "time",
        "method",
        "route",
        "status",
        "outcome",
        "seconds",
        "role",
        "token",
        "id",
        "refusals",
        "live",
    }
    assert stat.S_IMODE(live.settings.audit_log.stat().st_mode) == 0o600

    text = live.admin.get("/metrics").text
    samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]
    values = {(sample.name.removeprefix("sclera_keras_"), *sample.labels.values()): sample.value for sample in samples}
    assert values["requests_total", "match", "/v1/verify", "200"] == 1
    assert values["refusals_total", "too_dark", "/v1/verify"] == 1
    assert values["request_seconds_count", "/v1/verify"] == 5
    assert "secret" not in text and '"ann"' not in text


def test_health_follows_the_gallery(live, eyes, tmp_path):
    path = live.recogniser.gallery.path
    assert live.nobody.get("/healthz").json() == {"status": "ok"}
    path.rename(tmp_path / "aside")
    for answer in (live.nobody.get("/healthz"), live.door.send_files("verify", eyes["ann"][2], id="ann")):
        assert (answer.status_code, answer.json()["code"]) == (503, "no_gallery") and str(tmp_path) not in answer.text
    (tmp_path / "aside").rename(path)
    assert live.nobody.head("/healthz").status_code == 200


def test_it_reads_through_tf_serving_and_is_unhealthy_without_it(serve, server, eyes, tmp_path):
    live = serve(Recogniser(tmp_path / "g.db", pipeline=ServedPipeline(server.url)))
    live.admin.send_files("enroll", eyes["ann"][0], id="ann")
    assert live.admin.send_files("verify", eyes["ann"][2], id="ann", explain="true").json()["explanation"]["places"]
    honest, server.answer = server.answer, lambda path, request: (404, {"error": "no such model"})
    assert live.nobody.get("/healthz").status_code == 503
    assert live.door.send_files("verify", eyes["ann"][2], id="ann").status_code == 502
    server.answer = honest
    assert live.nobody.get("/healthz").status_code == 200


def test_a_fault_of_ours_is_a_500_that_says_nothing_of_it(live, eyes, monkeypatch, caplog):
    monkeypatch.setattr(live.recogniser, "check", lambda *files: 1 / 0)
    answer = live.door.send_files("check", eyes["ann"][0])
    assert (answer.status_code, answer.json()["code"]) == (500, "internal_error") and "zero" not in answer.text
    assert "ZeroDivisionError" in caplog.text and live.audit()[-1]["status"] == 500
