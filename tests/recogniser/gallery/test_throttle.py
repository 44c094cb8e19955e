from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from sclera_keras.recogniser.gallery import Gallery
from sclera_keras.recogniser.gallery.failures import forget
from sclera_keras.recogniser.gallery.throttle import Allowance, Throttle
from tests.samples import sql

DAY = 24 * 3600


@pytest.fixture
def throttle(location, clock):
    return Throttle(location, Allowance(), clock)


@pytest.fixture
def on_a_file(tmp_path, clock):
    return Throttle(Gallery.create(tmp_path / "people.db").path, Allowance(), clock)


def drain(throttle, token="door"):
    """How many challenges it can draw now."""
    return next(count for count in range(1000) if throttle.draw(token))


def match(throttle, eye_id, token="door"):
    if throttle.draw(token) or throttle.answer(token):
        return False
    throttle.reward(token, eye_id)
    return True


def test_a_token_draws_the_manuals_116_on_its_first_day_and_96_on_the_next(on_a_file, clock):
    for expected in (116, 96):
        end, draws = clock.now + DAY, drain(on_a_file)
        while clock.now + (wait := on_a_file.draw("door")) <= end:
            clock.now += wait
            draws += drain(on_a_file)
        assert draws == expected
    clock.now += 30 * DAY
    assert drain(on_a_file) == 20


def test_of_a_burst_only_the_allowance_is_drawn_and_an_unlock_is_for_one_token(throttle):
    with ThreadPoolExecutor(8) as threads:
        assert sorted(threads.map(throttle.draw, ["door"] * 30)) == [0] * 20 + [900] * 10
    assert drain(throttle, "other") == 20
    throttle.unlock("door")
    assert throttle.count_waiting(["door", "other", "unused"]) == 1
    assert [throttle.draw("door"), throttle.draw("other")] == [0, 900]


def test_the_last_challenge_can_be_answered_twice_and_no_more(throttle):
    drain(throttle)
    assert [throttle.answer("door") for _ in range(3)] == [0, 0, 225]


def test_matches_neither_wipe_the_count_nor_store_up_credit(throttle):
    for number in range(4):
        assert match(throttle, f"before {number}")
    for _ in range(19):
        throttle.draw("door")
    for number in range(4):
        assert match(throttle, f"after {number}")
    assert drain(throttle) == 1 + 4 / 2


def test_someone_who_is_enrolled_cannot_draw_without_end_by_matching(on_a_file):
    draws = next(count for count in range(1000) if not match(on_a_file, "mallory"))
    assert draws == (20 + 100) / 1.25


def test_a_busy_honest_door_is_never_stopped(on_a_file, clock):
    """A person every 20 s. Of their tries, 1 in 20 is abandoned, 1 in 10 fails, and 1 in 5 needs a second answer."""
    rng = np.random.default_rng(0)
    for person in range(300):
        clock.now += 20
        while True:
            assert not on_a_file.draw("door")
            if rng.random() < 0.05:
                continue
            assert not any(on_a_file.answer("door") for _ in range(1 + (rng.random() < 0.2)))
            if rng.random() > 0.1:
                break
        on_a_file.reward("door", str(person))


@pytest.mark.parametrize("ending", ["removal", "time"])
def test_no_digest_of_an_id_stays(on_a_file, clock, tmp_path, ending):
    beside = tmp_path / "people.db-throttle"
    on_a_file.draw("door")
    (of_token,) = sql(beside, "SELECT digest FROM throttle")
    match(on_a_file, "annabel")
    ((digest,),) = set(sql(beside, "SELECT digest FROM throttle")) - {of_token}
    assert b"annabel" not in beside.read_bytes()
    if ending == "removal":
        forget(tmp_path / "people.db", "annabel")
    else:
        clock.now += 3600
        on_a_file.check()
    assert digest.encode() not in beside.read_bytes()
