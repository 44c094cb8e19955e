import json
import os
from concurrent.futures import ThreadPoolExecutor

from sclera_keras.recogniser import audit


def test_long_lines_of_many_writers_stay_whole_in_a_private_file(tmp_path):
    log = tmp_path / "logs" / "audit.jsonl"
    ids = [f"{number}\n眼\ud800" * 3000 for number in range(100)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda eye_id: audit.append(log, {"id": eye_id}), ids))
    records = [json.loads(line) for line in log.read_text().splitlines()]
    assert sorted(record["id"] for record in records) == sorted(ids)
    assert list(records[0]) == ["time", "id"]
    assert os.name == "nt" or log.stat().st_mode & 0o077 == 0
