"""Schemathesis sends what /openapi.json describes, and what it forbids, and holds each answer to it."""

import subprocess
import sys

import pytest
import schemathesis


@pytest.mark.parametrize("role", ["admin", "verify", "kiosk"])
def test_schemathesis_finds_no_fault(live, role, tmp_path):
    token = live.device(role).token
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{live.url}/openapi.json"]
    options = ["--header", f"Authorization: Bearer {token}", "--seed", "1", "--max-examples", "30", "--checks", "all"]
    if role == "kiosk":  # to the other routes it is no different
        options += ["--include-path-regex", "challenges|verify|identify"]
    # No schema can say that a file's bytes are a picture, so most valid requests are rightly answered with 422.
    options += ["--exclude-checks", "positive_data_acceptance"]
    # Its own list of the ways to reject a request lacks 413.
    (tmp_path / "schemathesis.toml").write_text('[checks.negative_data_rejection]\nexpected-statuses = ["4xx"]\n')
    result = subprocess.run(command + options, capture_output=True, text=True, cwd=tmp_path)
    assert result.returncode == 0, result.stdout + result.stderr
    reached = {"/v1/identify"} if role == "kiosk" else {"/v1/check", "/v1/enroll", "/v1/ids", "/v1/rename"}
    assert {line["route"] for line in live.audit()} >= {"/v1/challenges", "/v1/verify", *reached}


def test_the_answers_to_real_pictures_keep_to_the_spec_too(live, eyes, dark):
    schema = schemathesis.openapi.from_dict(live.nobody.get("/openapi.json").json())
    statuses = set()
    assert set(schema.raw_schema["paths"]["/v1/verify"]["post"]["requestBody"]["content"]) == {
        "multipart/form-data",
        "application/json",
    }
    for route in ("check", "verify", "enroll", "identify"):
        for file in (eyes["ann"][2], eyes["bob"][0], dark):
            for client in (live.admin, live.door):
                answer = client.send_files(route, file, id="ann", explain="true")
                answer.request.read()
                schema[f"/v1/{route}"]["POST"].validate_response(answer)
                statuses.add(answer.status_code)
    assert statuses == {200, 403, 409}
