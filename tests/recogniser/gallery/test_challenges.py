from concurrent.futures import ThreadPoolExecutor

import pytest

from sclera_keras.errors import InputError, NotLive
from sclera_keras.recogniser.gallery.challenges import Challenges

PATH = ((1, 0), (-1, 1), (0, -1))


def is_taken(challenges, challenge_id, holder=""):
    try:
        return challenges.take(challenge_id, holder, len(PATH)).targets == PATH
    except NotLive:
        return False


def test_of_many_servers_that_get_one_answer_only_one_judges_it(location):
    challenge = Challenges(location).issue(PATH)
    with ThreadPoolExecutor(6) as pool:
        assert sum(pool.map(lambda _: is_taken(Challenges(location), challenge.id), range(12))) == 1


def test_a_challenge_expires_within_a_minute(location):
    first, second = (Challenges(location, lambda: 1000).issue(PATH) for _ in range(2))
    assert 1030 < first.expires <= 1060
    assert is_taken(Challenges(location, lambda: first.expires - 1), first.id)
    assert not is_taken(Challenges(location, lambda: second.expires), second.id)


def test_a_holder_has_one_open_and_nobody_else_can_answer_it(location):
    challenges = Challenges(location)
    first, second, other = (challenges.issue(PATH, holder) for holder in ("door", "door", "gate"))
    assert not is_taken(challenges, first.id, "door")
    assert not is_taken(challenges, second.id, "gate")
    assert not is_taken(challenges, second.id)
    assert is_taken(challenges, second.id, "door")
    assert is_taken(challenges, other.id, "gate")


def test_a_challenge_can_be_reopened_once(location):
    challenges = Challenges(location)
    challenge = challenges.issue(PATH)
    outcomes = [(is_taken(challenges, challenge.id), challenges.reopen(challenge.id)) for _ in range(3)]
    assert outcomes == [(True, True), (True, False), (False, False)]


def test_a_slip_in_the_call_leaves_the_challenge_open(location):
    challenges = Challenges(location)
    challenge = challenges.issue(PATH)
    with pytest.raises(InputError, match="3 targets, got 2"):
        challenges.take(challenge.id, "", 2)
    with pytest.raises(InputError, match="`id`"):
        challenges.take(challenge, "", 3)
    assert not any(is_taken(challenges, odd) for odd in ("", "\0", "\ud800", "' OR 1 --"))
    assert is_taken(challenges, challenge.id)
