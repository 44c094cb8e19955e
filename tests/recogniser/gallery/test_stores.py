"""What holds for a gallery in any database."""

import random
import resource
import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from experiments.benchmarks import durability
from sclera_keras import Gallery, Recogniser, errors
from sclera_keras.protection.bsif import Periocular
from sclera_keras.protection.keys import Key
from sclera_keras.recogniser.gallery.stores import locate, side_table, transaction
from sclera_keras.traits import Template
from tests.samples import STORED, rows_of, texture


def found(gallery, person):
    return [candidate.id for candidate in gallery.identify(texture(person, 1), top=99, threshold=0)]


def test_any_run_of_changes_leaves_what_a_dictionary_would_hold_and_another_process_sees_each(new_location):
    rng = random.Random(0)
    writer = Gallery.create(new_location(), "periocular")
    searcher = Gallery(writer.path)
    names = ["007", "7", "a'; --", "100%s ?", "眼", "Z", "a b"]
    expected = {}
    for step in range(40):
        name = rng.choice(names)
        if name in expected and rng.random() < 0.5:
            assert writer.remove(name) == len(expected.pop(name))
        else:
            expected.setdefault(name, []).append(texture(names.index(name), step))
            assert writer.enroll(name, *expected[name][-2:]) == len(expected[name])
        assert list(searcher.ids().items()) == sorted((name, len(own)) for name, own in expected.items())
        assert searcher.id_count() == len(expected)
        if rng.random() < 0.6:
            assert sorted(found(searcher, 0)) == sorted(expected)
    for name, samples in expected.items():
        assert searcher.templates(name) == [Template(sample.features.tobytes()) for sample in samples]
        assert found(searcher, names.index(name))[0] == name


def test_a_search_reads_only_the_summaries_that_are_new(new_location, monkeypatch):
    writer = Gallery(new_location())
    searcher = Gallery(writer.path)
    for person in range(4):
        writer.enroll(str(person), texture(person))
    found(searcher, 0)
    read = []
    monkeypatch.setattr(
        "sclera_keras.recogniser.gallery.index.check_summaries", lambda _, batch, probe: read.extend(batch)
    )
    writer.remove("3")
    writer.enroll("4", texture(4))
    assert found(searcher, 4)[0] == "4"
    assert sorted(found(searcher, 0)) == ["0", "1", "2", "4"]
    assert read == [texture(4).features.tobytes()]
    assert len(searcher._index.numbers) == 4


def test_another_process_sees_a_rekey_at_its_next_call(new_location, monkeypatch):
    monkeypatch.setattr("sclera_keras.traits.periocular.SHORTLIST", 1)  # so that stale summaries would tell
    writer = Gallery(new_location())
    searcher = Gallery(writer.path)
    for person in range(2):
        writer.enroll(str(person), texture(person))
    assert found(searcher, 0) == ["0"]
    writer.rekey({"0": [texture(1)], "1": [texture(0)]})
    assert found(searcher, 0) == ["1"]
    writer.rekey(
        {"0": [texture(0)], "1": [texture(1)]}, Key.fit("ksh", [(str(n // 2), texture(n // 2, n)) for n in range(16)])
    )
    with pytest.raises(errors.WrongKey):
        found(searcher, 0)


def test_a_change_that_fails_leaves_nothing(new_location):
    location = locate(new_location())
    with pytest.raises(ZeroDivisionError), transaction(location, create=True) as store:
        store.update_settings({"trait": "periocular"})
        store.add("ann", [Template(b"summary")])
        raise ZeroDivisionError
    with pytest.raises(errors.NoGallery):
        Gallery(location).ids()
    Gallery.create(location)
    with pytest.raises(errors.GalleryExists):
        Gallery.create(location)


def test_writers_that_all_make_the_gallery_at_once_lose_nothing(new_location):
    location = new_location()
    with ThreadPoolExecutor(12) as pool:
        list(pool.map(lambda n: Gallery(location).enroll(str(n % 12), texture(n % 12, n)), range(36)))
    assert Gallery(location).ids() == dict.fromkeys(map(str, range(12)), 3)
    assert Gallery(location).id_count() == 12


def test_killed_writers_lose_nothing_that_was_confirmed(new_location):
    assert "15 kills during writes" in durability.kills(new_location(), 15)


def test_a_damaged_or_later_gallery_is_named(new_location):
    gallery = Gallery(new_location())
    gallery.enroll("ann", texture(0))
    is_file = not str(gallery.path).startswith("postgres")
    later = "PRAGMA user_version = 4" if is_file else "UPDATE format SET version = 4"
    for statement, error in [("UPDATE settings SET value = '{'", errors.DamagedFile), (later, errors.NewerFormat)]:
        with transaction(gallery.path, write=True) as store:
            store.execute(statement)
        with pytest.raises(error):
            gallery.verify("ann", texture(0), threshold=0)


@pytest.mark.parametrize("kind", ["sclera", "keyed"])
def test_a_first_release_gallery_is_copied_there_and_back_whole(run, new_location, tmp_path, kind):
    original, there, back = STORED / "format1" / f"{kind}.db", new_location(), tmp_path / "back.db"
    assert run("gallery", "copy", original, there, "--json").json["eyes"] == 1
    run("gallery", "copy", there, back)
    assert rows_of(back) == rows_of(there) == rows_of(original)
    assert back.stat().st_mode & 0o777 == 0o600
    key = original.with_suffix(".key") if kind == "keyed" else None
    decisions = {
        Recogniser(each, key).verify("007", STORED / "format1" / "own.jpg") for each in (original, there, back)
    }
    assert len(decisions) == 1
    assert all(decisions)
    for source, destination in [(back, there), (there, there)]:
        assert "already exists" in run("gallery", "copy", source, destination, status=2).stderr


def test_a_copy_that_breaks_off_leaves_no_gallery_and_can_be_repeated(new_location, tmp_path, monkeypatch):
    source, destination = Gallery(tmp_path / "source.db"), new_location()
    for person in range(5):
        source.enroll(str(person), texture(person))
    source.remove("2")

    def breaking(store):
        yield dict(enumerate(rows[:3], start=1))
        raise KeyboardInterrupt

    rows = rows_of(source.path)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("sclera_keras.recogniser.gallery.stores.Store.batches", breaking)
        source.copy_to(destination)
    assert not Gallery(destination).exists()
    assert source.copy_to(destination).ids() == dict.fromkeys("0134", 1)


@pytest.mark.parametrize("length", [30, 300, 3000])
def test_after_many_removals_a_file_that_was_never_rebuilt_has_no_trace_of_any(tmp_path, length):
    rng = np.random.default_rng(length)
    gallery = Gallery.create(tmp_path / "eyes.db", "periocular")
    gallery.enroll("first", Periocular(np.ones(length // 4, np.float32), "filters"))
    held, removed = {}, {}
    for turn in range(6):
        with transaction(gallery.path, write=True) as store:
            for number in range(150):
                eye_id = f"{rng.bytes(6).hex()}é" + "x" * (turn * number % 40)
                held[eye_id] = Template(rng.bytes(length // 4 * 4), rng.bytes(rng.integers(16, 2 * length)))
                store.add(eye_id, [held[eye_id]])
            for eye_id in map(str, rng.choice(list(held), 90, replace=False)):
                store.remove(eye_id)
                removed[eye_id] = held.pop(eye_id)
    size = gallery.path.stat().st_size
    gallery.remove("first")
    content = b"".join(path.read_bytes() for path in tmp_path.iterdir())
    assert len(content) >= size
    assert gallery.ids() == dict.fromkeys(sorted(held), 1)

    def traces(eye_id, template):
        return [eye_id[:12].encode(), *(part[place] for part in template[:2] for place in (np.s_[:8], np.s_[-8:]))]

    assert all(traces(*each)[0] in content for each in held.items())
    assert not any(trace in content for each in removed.items() for trace in traces(*each))


@pytest.mark.parametrize("room", [0, 50_000, 2_500_000])
def test_a_copy_that_runs_out_of_room_leaves_no_file(tmp_path, room):
    source = Gallery(tmp_path / "source.db")
    source.enroll("ann", texture(0))
    with transaction(source.path, write=True) as store:  # more than SQLite's cache, so that it spills before the end
        store.add("bob", [Template(bytes(100_000))] * 40)
    done = subprocess.run(
        [sys.executable, "-m", "sclera_keras", "gallery", "copy", source.path, tmp_path / "copy.db"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 2
    assert "copy.db: cannot use the gallery" in done.stderr
    assert list(tmp_path.iterdir()) == [source.path]


@pytest.mark.parametrize("pauses_until", ["the first has gone", "its lock is free"])
def test_a_creator_that_fails_costs_a_second_one_nothing(tmp_path, monkeypatch, pauses_until):
    path, connect = tmp_path / "eyes.db", sqlite3.connect
    has_opened, may_go_on = threading.Event(), threading.Event()

    def open_and_pause(*given, **how):
        connection = connect(*given, **how)
        if threading.current_thread() is not threading.main_thread():
            has_opened.set()
            may_go_on.wait(0 if pauses_until == "its lock is free" else 60)
        return connection

    def create():
        with transaction(path, create=True) as store:
            store.add("second", [Template(b"summary")])

    monkeypatch.setattr(sqlite3, "connect", open_and_pause)
    with ThreadPoolExecutor(1) as threads:
        with pytest.raises(ZeroDivisionError), transaction(path, create=True):
            second = threads.submit(create)
            has_opened.wait(60)
            raise ZeroDivisionError
        may_go_on.set()
        second.result()
    with transaction(path) as store:
        assert store.counts() == {"second": 1}


def test_a_commit_to_a_file_outlasts_a_power_cut(tmp_path):
    with transaction(tmp_path / "eyes.db", create=True) as store, side_table(tmp_path / "eyes.db", "t", "c") as beside:
        extra = (3,)  # which also synchronises the folder once the journal is deleted
        assert store.execute("PRAGMA synchronous").fetchone() == beside("PRAGMA synchronous").fetchone() == extra


@pytest.mark.parametrize(
    "start",
    [
        *(f"{scheme}://me:" for scheme in ("postgersql", "psql", "mysql", "jdbc:postgresql", " postgresql", "'pg")),
        *("postgresql//me:", "postgresql:me:", "postgresql;//me:", "potsgres:/me:", "me:", "user=me password="),
    ],
)
def test_a_misspelt_url_makes_no_folder_and_shows_no_password(run, tmp_path, monkeypatch, start):
    monkeypatch.chdir(tmp_path)
    result = run("gallery", "create", f"{start}hunter2@127.0.0.1/eyes", status=2)
    assert "a gallery's URL is postgresql://" in result.stderr
    assert "hunter2" not in result.output
    assert not list(tmp_path.iterdir())


def test_a_file_may_have_a_colon_or_an_at_sign_in_its_path(tmp_path):
    (tmp_path / "12:30@door.db").touch()
    for name in ("C:/eyes.db", "C:\\me@home\\eyes.db", "me@home/12:30.db", "postgres.db", tmp_path / "12:30@door.db"):
        assert str(locate(name)) == str(name)
