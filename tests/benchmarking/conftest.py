from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

from sclera_keras.benchmarking.reports.report import Report
from sclera_keras.io import images


class Study(NamedTuple):
    """Six people's two eyes, four times each, as specks of colour with a vector each. `rows` is the manifest."""

    manifest: Path
    folder_of_vectors: Path
    rows: list[dict[str, str]]
    cosines: np.ndarray


@pytest.fixture
def study(tmp_path):
    rng, rows, vectors = np.random.default_rng(0), [], []
    (tmp_path / "vectors").mkdir()
    people, eyes = rng.normal(size=(6, 16)), rng.normal(size=(6, 2, 16))
    for subject, side, number in np.ndindex(6, 2, 4):
        stem = f"{subject + 1}{'LR'[side]}_s_{number + 1}"
        images.write_png(tmp_path / "eyes" / str(subject + 1) / f"{stem}.png", rng.random((16, 16, 3)))
        vectors.append(people[subject] + 0.5 * eyes[subject, side] + rng.normal(0, 0.5 + 0.3 * number, 16))
        np.save(tmp_path / "vectors" / stem, vectors[-1])
        device = ["phone", "phone", "=Reflex", ""][number]
        rows.append({"path": f"eyes/{subject + 1}/{stem}.png", "subject": str(subject + 1), "eye": "LR"[side]})
        rows[-1]["Device"] = device
    lines = [",".join(rows[0]), *(",".join(row.values()) for row in rows)]
    (tmp_path / "manifest.csv").write_text("\n".join(lines))
    units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    return Study(tmp_path / "manifest.csv", tmp_path / "vectors", rows, units @ units.T)


@pytest.fixture
def unwritten(monkeypatch):
    """Drawing a report takes far longer than these figures do."""
    monkeypatch.setattr(Report, "write", lambda report, out: None)
