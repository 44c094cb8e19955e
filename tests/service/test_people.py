"""Looking after people over HTTP, and what the metrics say of them."""

from datetime import UTC, datetime
from unittest.mock import ANY

import pytest
from prometheus_client.parser import text_string_to_metric_families

from sclera_keras import Recogniser
from sclera_keras.recogniser.gallery.failures import Backoff


def outcome(answer):
    return answer.status_code, answer.json().get("code")


def numbers(live, eye_id):
    return [each["number"] for each in live.admin.get("/v1/templates", params={"id": eye_id}).json()["templates"]]


def metrics(holder):
    samples = [
        sample for family in text_string_to_metric_families(holder.get("/metrics").text) for sample in family.samples
    ]
    return {(sample.name.removeprefix("sclera_keras_"), *sample.labels.values()): sample.value for sample in samples}


def test_templates_are_shown_exported_removed_one_by_one_and_replaced(serve, new_location, eyes):
    live, began = serve(new_location()), datetime.now(UTC).replace(microsecond=0)
    live.recogniser.enroll("ann", *eyes["ann"][:2])
    live.recogniser.enroll("bob", eyes["bob"][0])
    shown = live.admin.get("/v1/templates?id=ann").json()
    assert shown["locked_for"] == 0
    assert all(began <= datetime.fromisoformat(each["enrolled_at"]) <= datetime.now(UTC) for each in shown["templates"])
    assert live.admin.get("/v1/export?id=ann").json() == live.recogniser.gallery.export("ann") | {"exported_at": ANY}

    (first, second), (of_bob,) = numbers(live, "ann"), numbers(live, "bob")
    for slip in ("template=", "template=x", f"templat={first}", f"template={first}&template={second}", "template=0"):
        assert live.admin.delete(f"/v1/ids?id=ann&{slip}").status_code in (404, 422), slip
    assert outcome(live.admin.delete(f"/v1/ids?id=ann&template={of_bob}")) == (404, "unknown_template")
    assert live.admin.delete(f"/v1/ids?id=ann&template={first}").json()["photographs_erased"] == 1
    assert live.audit()[-1]["template"] == first
    assert (numbers(live, "ann"), numbers(live, "bob")) == ([second], [of_bob])

    assert live.admin.send_files("enroll", eyes["bob"][1], id="ann", replace="true").status_code == 409
    assert numbers(live, "ann") == [second]
    assert live.admin.send_files("enroll", eyes["ann"][2], id="ann", replace="true").json()["photographs_held"] == 1
    assert second not in numbers(live, "ann")
    assert live.audit()[-2]["replace"]


def test_a_rename_merges_only_one_person_and_only_if_asked(live, eyes):
    gallery = live.recogniser.gallery
    live.recogniser.enroll("bob", eyes["bob"][0])
    live.recogniser.enroll("twin", eyes["ann"][2], force=True)

    def rename(old, new, **how):
        return live.admin.post("/v1/rename", json={"id": old, "new_id": new, **how})

    assert rename("ann", " Zoe\u0308 ", merge=False).json() == {"id": "Zoë", "photographs_held": 2, "merged": False}
    assert (live.audit()[-1]["id"], live.audit()[-1]["new_id"]) == ("ann", "Zoë")
    assert outcome(rename("twin", "Zoe\u0308", merge=False)) == (409, "id_exists")
    doubted = rename("bob", "Zoë")
    assert outcome(doubted) == (409, "doubtful_enrolment")
    assert doubted.json()["warnings"][0]["code"] == "different_people"
    assert outcome(rename("bob", " ")) == (422, "invalid_id")
    assert outcome(rename("bob", "Zoë", force="no")) == (422, "invalid_input")
    itself = rename("bob", "bob ")
    assert itself.json() == {"id": "bob", "photographs_held": 1, "merged": False}
    assert gallery.ids() == {"Zoë": 2, "bob": 1, "twin": 1}
    assert rename("twin", "Zoë").json() == {"id": "Zoë", "photographs_held": 3, "merged": True}
    assert rename("bob", "Zoë", force=True).json()["photographs_held"] == 4


def test_an_unknown_id_is_404(live):
    for answer in (
        live.admin.get("/v1/templates?id=nobody"),
        live.admin.get("/v1/export?id=nobody"),
        live.admin.delete("/v1/ids?id=nobody&template=1"),
        live.admin.post("/v1/rename", json={"id": "nobody", "new_id": "ann", "merge": False}),
    ):
        assert outcome(answer) == (404, "unknown_id")


def test_the_list_is_sorted_and_searched_as_a_person_expects(serve, shoot, tmp_path):
    in_order = ["ann", "door 2", "Door 10", "Émile", "Kim  Lee", "Łukasz", "Søren", "Straße", "Tom", "眼"]
    live = serve(Recogniser(tmp_path / "skin.db", trait="periocular"), threshold=0)
    for eye_id in reversed(in_order):
        live.recogniser.enroll(eye_id, shoot(0, size=(120, 110)).jpeg, force=True)

    def found(**query):
        return [entry["id"] for entry in live.admin.get("/v1/ids", params=query).json()["eyes"]]

    assert found() == in_order
    assert found(offset=2, limit=2) == in_order[2:4]
    for search, eye_id in (
        ("emile", 3),
        ("E\u0301MI", 3),
        (" kim lee ", 4),
        ("luk", 5),
        ("soren", 6),
        ("SS", 7),
        ("眼", 9),
    ):
        assert found(search=search) == [in_order[eye_id]]
    assert not live.admin.get("/v1/service").json()["reads_vessels"]


def test_a_locked_id_is_shown_counted_and_unlocked(serve, new_location, eyes):
    live = serve(new_location(), backoff=Backoff(failures=1, first=600))
    live.recogniser.enroll("ann", eyes["ann"][0])
    live.door.send_files("verify", eyes["bob"][0], id="ann")
    assert 0 < live.admin.get("/v1/templates?id=ann").json()["locked_for"] <= 600
    assert metrics(live.admin)["locked_ids",] == 1
    for wrong in ({}, {"id": "ann", "token": "door"}):
        assert outcome(live.admin.post("/v1/unlock", json=wrong)) == (422, "invalid_input")
    assert live.admin.post("/v1/unlock", json={"id": "ann"}).json() == {"id": "ann"}
    assert metrics(live.admin)["locked_ids",] == 0
    assert live.door.send_files("verify", eyes["ann"][1], id="ann").json()["match"]


def test_the_metrics_show_which_camera_is_going_bad(live, eyes, shoot):
    good, far = eyes["ann"][2], shoot(0, 2, iris_width=160).jpeg
    live.device("verify", "good").send_files("verify", good, id="ann")
    badly_placed = live.device("admin", "far")
    badly_placed.send_files("identify", far)
    badly_placed.send_files("verify", far, id="nobody")
    live.door.send_files("verify", eyes["bob"][0], id="ann")
    values = metrics(live.device("monitor"))
    assert (values["ids",], values["templates",]) == (1, 2)
    assert values["owner_score_sum", "good"] == live.recogniser.verify("ann", good).score
    assert values["owner_score_sum", "far"] == live.recogniser.identify(far)[0].score
    assert sum(value for (name, *_), value in values.items() if name == "owner_score_count") == 2
    assert values["iris_width_pixels_sum", "good"] == pytest.approx(300, rel=0.1)
    assert values["iris_width_pixels_sum", "far"] == pytest.approx(160, rel=0.1)


def test_servers_answer_503_after_a_rekey_until_they_have_the_new_key(serve, new_location, robust, eyes, tmp_path):
    location = new_location()
    live = serve(location)
    live.recogniser.enroll("ann", eyes["ann"][0])
    token, old_key = live.device("admin").token, None
    for key, code in ((tmp_path / "first.key", "missing_key"), (tmp_path / "second.key", "wrong_key")):
        Recogniser(location, old_key).rekey(protect="sealed", key=key)
        for holder in (live.admin, live.holder_of(token)):
            for answer in (
                holder.get("/healthz"),
                holder.get("/v1/service"),
                holder.get("/v1/ids"),
                holder.get("/v1/export?id=ann"),
                holder.delete("/v1/ids?id=ann"),
                holder.post("/v1/challenges"),
                holder.send_files("verify", eyes["ann"][1], id="ann"),
                holder.send_files("enroll", eyes["bob"][0], id="bob"),
            ):
                assert outcome(answer) == (503, code), answer.url
        live, old_key = serve(Recogniser(location, key, open_pipeline=lambda preset: robust)), key
        assert live.holder_of(token).send_files("verify", eyes["ann"][1], id="ann").json()["match"]
        assert live.nobody.get("/healthz").status_code == 200
