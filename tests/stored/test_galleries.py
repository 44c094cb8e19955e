"""Each kind of gallery, in each released format, opens whole, decides as it did, takes an enrolment and upgrades."""

import json
import shutil
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from sclera_keras import Gallery, Recogniser
from sclera_keras.pipeline.presets import Preset
from tests.killing import killing
from tests.samples import FAST, RAISED_THRESHOLDS, STORED, sql

FORMAT_1 = STORED / "format1"
EXPECTED = json.loads((FORMAT_1 / "expected.json").read_bytes())
NEWCOMER = STORED / "readings1" / "bob_0.jpg"
every_kind = pytest.mark.parametrize("kind", ["sclera", "both", "periocular", "ksh", "keyed"])


def key_option(kind):
    return ["--key", FORMAT_1 / f"{kind}.key"] if kind in ("ksh", "keyed") else []


def decisions(run, gallery, kind, *options):
    options = [*key_option(kind), *options, "--json"]
    return {
        probe: run("verify", gallery, "007", FORMAT_1 / probe, *options, status=status).json
        for probe, status in {"own.jpg": 0, "stranger.jpg": 1}.items()
    }


def layout(gallery):
    columns = "SELECT name, sql FROM sqlite_schema WHERE name NOT LIKE 'sqlite%' ORDER BY name"
    return sql(gallery, "PRAGMA user_version"), sql(gallery, columns)


def rows(gallery):
    tables = "templates" if Gallery(gallery).format() == 1 else "templates JOIN summaries USING (number)"
    return sql(gallery, f"SELECT number, id, summary, detail FROM {tables}")


@every_kind
def test_a_first_release_gallery_decides_as_it_did_takes_an_enrolment_and_upgrades(run, tmp_path, kind):
    released = FORMAT_1 / f"{kind}.db"
    gallery = tmp_path / "eyes.db"
    gallery.touch(0o600)
    shutil.copyfile(released, gallery)

    before = decisions(run, gallery, kind)
    own_preset = ["--preset", FAST] if kind in ("sclera", "both") else []
    for probe, decision in decisions(run, gallery, kind, *own_preset).items():
        threshold = EXPECTED[kind][probe]["threshold"]
        assert decision["threshold"] == RAISED_THRESHOLDS.get(threshold, threshold)
        # Another processor's rounding can move a vessel match or two. `test_readings.py` holds each step tighter.
        tolerance = {"rel": 0.03, "abs": 1} if kind in ("sclera", "both") else {"abs": 0.005}
        assert decision["score"] == pytest.approx(EXPECTED[kind][probe]["score"], **tolerance)
    assert gallery.read_bytes() == released.read_bytes()

    run("enroll", gallery, "bob", NEWCOMER, *key_option(kind))
    assert layout(gallery) == layout(released) and Gallery(gallery).settings() == Gallery(released).settings()

    enrolled = rows(gallery)
    report = run("gallery", "upgrade", gallery, "--json").json
    assert (report["previous_format"], report["format"], report["eyes"]) == (1, 3, 2)
    assert rows(gallery) == enrolled and decisions(run, gallery, kind) == before
    assert layout(gallery) == layout(Gallery.create(tmp_path / "new.db").path)
    assert stat.S_IMODE(gallery.stat().st_mode) == 0o600

    run("enroll", gallery, "cy", STORED / "readings1" / "ann_0.jpg", *key_option(kind))
    listed = run("gallery", "list", gallery, "--json").json
    assert listed["format"] == 3 and listed["settings"].pop("template_version")
    assert listed["settings"] == Gallery(released).settings()
    stored = listed["settings"]["fingerprint"]
    newest = stored.replace(Preset.load(FAST).fingerprint, Preset.load().fingerprint)
    assert sql(gallery, "SELECT fingerprint FROM templates") == [(stored,), (stored,), (newest,)]
    best = run("identify", gallery, NEWCOMER, *key_option(kind), "--json").json["candidates"][0]
    assert (best["id"], best["match"]) == ("bob", True)

    upgraded = gallery.read_bytes()
    assert run("gallery", "upgrade", gallery, "--json").json["previous_format"] == 3
    assert gallery.read_bytes() == upgraded


@every_kind
def test_a_format_2_gallery_decides_as_it_did_and_upgrades(run, tmp_path, kind):
    gallery = shutil.copy(STORED / "format2" / f"{kind}.db", tmp_path)
    assert Gallery(gallery).format() == 2
    before = decisions(run, gallery, kind)
    assert before == decisions(run, shutil.copy(FORMAT_1 / f"{kind}.db", tmp_path / "1"), kind)
    shown = Gallery(gallery).show("007")
    assert {each.enrolled_at for each in shown} == {None}
    assert Path(gallery).read_bytes() == (STORED / "format2" / f"{kind}.db").read_bytes()

    enrolled = rows(gallery), Gallery(gallery).settings()
    assert Gallery(gallery).upgrade() == 2
    assert (rows(gallery), Gallery(gallery).settings()) == enrolled
    assert layout(gallery) == layout(Gallery.create(tmp_path / "new.db").path)
    assert Gallery(gallery).show("007") == shown
    assert decisions(run, gallery, kind) == before


def test_rekeying_leaves_a_gallery_in_its_format(tmp_path):
    gallery = shutil.copy(FORMAT_1 / "periocular.db", tmp_path)
    (tmp_path / "eyes" / "007").mkdir(parents=True)
    shutil.copy(NEWCOMER, tmp_path / "eyes" / "007")
    door = Recogniser(gallery)
    door.rekey(tmp_path / "eyes", force=True)
    assert layout(gallery) == layout(FORMAT_1 / "periocular.db")
    assert door.gallery.settings() == Gallery(FORMAT_1 / "periocular.db").settings()
    assert door.verify("007", NEWCOMER, threshold=0).score == 0


KILLED_UPGRADES = killing("Gallery", "Gallery(gallery).upgrade()") + "os.remove(gallery)"


@pytest.mark.skipif(sys.platform == "win32", reason="it forks")
def test_a_kill_before_any_statement_of_an_upgrade_loses_nothing(tmp_path):
    original = tmp_path / "eyes.db"
    shutil.copyfile(FORMAT_1 / "sclera.db", original)
    for _ in range(3):
        sql(original, "INSERT INTO templates SELECT NULL, id || number, summary, detail FROM templates")
    subprocess.run([sys.executable, "-c", KILLED_UPGRADES, original], check=True, timeout=600)

    killed = [path for path in tmp_path.glob("eyes.db.*") if not path.name.endswith("-journal")]
    assert any(path.read_bytes() != original.read_bytes() for path in killed), "no kill fell in the middle"
    for path in killed:
        assert Gallery(path).ids() == Gallery(original).ids()
        if Gallery(path).format() == 1:
            assert (layout(path), Gallery(path).settings()) == (layout(original), Gallery(original).settings())
            assert Gallery(path).upgrade() == 1
        assert rows(path) == rows(original) and "template_version" in Gallery(path).settings()
