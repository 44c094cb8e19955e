import hashlib
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from sclera_keras.errors import GalleryUnavailable
from sclera_keras.recogniser.gallery import Gallery
from sclera_keras.recogniser.gallery.failures import Backoff, Failures, forget
from sclera_keras.recogniser.gallery.stores import Database, side_table, transaction


def test_each_failure_after_the_fifth_doubles_the_rest_up_to_a_quarter_of_an_hour(location, clock):
    failures = Failures(location, Backoff(), clock)
    rests = []
    for _ in range(12):
        assert failures.settle("ann", is_match=False) == 0
        rests.append(Failures(location, Backoff(), clock).admit("ann"))
        assert failures.admit("bob") == 0
        clock.now += rests[-1]
    assert rests == [0, 0, 0, 0, 30, 60, 120, 240, 480, 900, 900, 900]
    assert Backoff().after(10**6) == 900


@pytest.mark.parametrize("ending", ["match", "forget", "a day"])
def test_the_count_starts_again(location, clock, ending):
    failures = Failures(location, Backoff(), clock)
    for _ in range(4):
        failures.settle("ann", is_match=False)
    if ending == "match":
        failures.settle("ann", is_match=True)
    elif ending == "forget":
        forget(location, "ann")
    else:
        clock.now += 24 * 3600 + 1
    for _ in range(4):
        failures.settle("ann", is_match=False)
    assert failures.admit("ann") == 0
    failures.settle("ann", is_match=False)
    assert failures.admit("ann") == 30


def test_of_a_burst_only_five_count_and_a_match_among_the_rest_is_not_told(location, clock):
    with ThreadPoolExecutor(8) as threads:
        waits = list(threads.map(lambda _: Failures(location, Backoff(), clock).settle("ann", False), range(24)))
    assert sorted(waits) == [0] * 5 + [30] * 19
    assert Failures(location, Backoff(), clock).settle("ann", is_match=True) == 30


def test_a_files_counts_lie_beside_it_for_its_owner_alone_and_name_nobody(tmp_path, clock):
    path = Gallery.create(tmp_path / "people.db").path
    before = path.read_bytes()
    (tmp_path / "link.db").symlink_to(path)
    Failures(tmp_path / "link.db", Backoff(failures=1), clock).settle("annabel", is_match=False)
    assert Failures(path, Backoff(failures=1), clock).admit("annabel") == 30
    beside = tmp_path / "people.db-failures"
    assert stat.S_IMODE(beside.stat().st_mode) == 0o600
    assert b"annabel" not in beside.read_bytes()
    assert path.read_bytes() == before


def test_spellings_of_one_id_share_one_count(location, clock):
    failures = Failures(location, Backoff(failures=3), clock)
    for spelling in ("Jos\u00e9", "Jose\u0301", " Jos\u00e9\u00a0"):
        failures.settle(spelling, is_match=False)
    assert failures.admit("Jos\u00e9") == 30
    forget(location, "Jose\u0301 ")
    assert failures.admit("Jos\u00e9") == 0


def test_forgetting_makes_no_file_and_no_table(location, tmp_path):
    before = sorted(tmp_path.iterdir())
    forget(location, "ann")
    assert sorted(tmp_path.iterdir()) == before
    if isinstance(location, Database):
        with transaction(location) as store:
            assert store.execute("SELECT to_regclass('failures')").fetchone() == (None,)


def test_forgetting_leaves_no_digest_in_the_file(tmp_path, clock):
    path = Gallery.create(tmp_path / "people.db").path
    digests = {str(number): hashlib.sha256(str(number).encode()).hexdigest().encode() for number in range(70)}
    for eye_id in digests:  # enough to split pages, which moves rows
        Failures(path, Backoff(), clock).settle(eye_id, is_match=False)
    for eye_id, digest in digests.items():
        assert digest in (tmp_path / "people.db-failures").read_bytes()
        forget(path, eye_id)
        assert not any(digest in file.read_bytes() for file in tmp_path.iterdir())


def test_a_match_is_not_told_where_a_failure_could_not_be_counted(location, clock):
    failures = Failures(location, Backoff(), clock)
    with side_table(location, "failures", "digest text PRIMARY KEY CHECK (digest = ''), count int, latest float"):
        pass  # a table that can be read, and takes no row
    for is_match in (True, False):
        with pytest.raises(GalleryUnavailable):
            failures.settle("ann", is_match)


def test_matches_at_once_are_all_told_and_leave_no_row(location, clock):
    failures = Failures(location, Backoff(failures=1), clock)
    with ThreadPoolExecutor(8) as threads:
        assert not any(threads.map(lambda _: failures.admit("ann") or failures.settle("ann", True), range(16)))
    with side_table(location, "failures", "digest text") as execute:
        assert execute("SELECT count(*) FROM failures").fetchone() == (0,)
